apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: default-requests
  annotations:
    policies.kyverno.io/title: Give containers a memory request
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{
          containers: object.spec.containers
            .filter(c, !c.?resources.?requests.?memory.hasValue())
            .map(c, Object.spec.containers{
              name: c.name,
              resources: Object.spec.containers.resources{requests: {'memory': '64Mi'}}})}}
