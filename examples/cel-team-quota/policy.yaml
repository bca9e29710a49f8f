apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata:
  name: team-quota
  annotations:
    policies.kyverno.io/title: Give each team's namespace a quota
spec:
  evaluation:
    synchronize: {enabled: true}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}
    objectSelector:
      matchExpressions: [{key: team, operator: Exists}]
  generate:
  - template:
      interpolate: cel
      value: |
        apiVersion: v1
        kind: ResourceQuota
        metadata:
          name: (( object.metadata.labels.team ))-quota
          namespace: (( object.metadata.name ))
        spec:
          hard:
            pods: (( object.metadata.labels.?pods.orValue('20') ))
