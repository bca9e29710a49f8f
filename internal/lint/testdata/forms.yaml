apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: forms
  labels:
    policies.kyverno.io/category: Storage # annotation: move it
  annotations:
    policies.kyverno.io/severty: high # annotation: "policies.kyverno.io/severity"
    policies.kyverno.io/autogen-controllers: none # annotation: "pod-policies.kyverno.io/autogen-controllers"
    pod-policies.kyverno.io/autogen-controllers: Rollout,statefulsets # annotation: "StatefulSet"
    policies.kyverno.io/scored: "False" # annotation: "false"
    example.com/severity: high
spec:
  validationFailureAction: Audit # deprecated: validate.failureAction
  rules:
  - name: old
    match:
      resources: {kinds: [Secret]} # deprecated: under any
    validate:
      failureAction: enforce # deprecated: "Enforce"
      deny:
        conditions: # deprecated: under all
        - {key: "{{ request.name }}", operator: NotIn, value: [a]} # deprecated: AnyNotIn
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: broken}
spec:
  rules:
  - name: misplaced
    match: {any: [{resources: {kinds: [Secret]}}]}
    message: too far out # invalid: under "validate"
    validate:
      patern: {} # invalid: "pattern"
