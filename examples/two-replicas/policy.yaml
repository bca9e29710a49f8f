apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: two-replicas
  annotations:
    policies.kyverno.io/description: With one replica, draining a node is an outage.
spec:
  rules:
  - name: at-least-two
    match:
      any:
      - resources:
          kinds: [Deployment, StatefulSet]
    exclude:
      any:
      - resources:
          namespaces: ["preview-*"]
    validate:
      failureAction: Enforce
      message: Run at least two replicas, so that one survives a node's drain.
      pattern:
        spec:
          replicas: ">=2"
