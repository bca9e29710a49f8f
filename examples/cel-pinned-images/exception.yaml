apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: toolbox-in-sandbox, namespace: platform}
spec:
  policyRefs: [{kind: ValidatingPolicy, name: pinned-images}]
  matchConditions:
  - {name: in-sandbox, expression: object.metadata.namespace == 'sandbox'}
  images: [registry.example/toolbox]
