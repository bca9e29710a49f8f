apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: replica-ceiling
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}
  validations:
  - expression: object.spec.?replicas.orValue(1) <= int(params.data.replicas)
    messageExpression: "'This namespace allows ' + string(params.data.replicas) + ' replicas.'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: replica-ceiling
spec:
  policyName: replica-ceiling
  validationActions: [Deny]
  # Without a namespace, each object is held to the ConfigMap in its own.
  paramRef: {name: ceilings, parameterNotFoundAction: Allow}
