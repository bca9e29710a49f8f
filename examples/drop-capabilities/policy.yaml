apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: drop-capabilities
  annotations:
    policies.kyverno.io/description: A container starts with no capabilities, and names those that it needs.
spec:
  rules:
  - name: drop-all
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Container {{ element.name }} keeps the runtime's default capabilities.
      foreach:
      - list: request.object.spec.[initContainers, containers, ephemeralContainers][]
        deny:
          conditions:
            all:
            - key: ALL
              operator: AnyNotIn
              value: "{{ element.securityContext.capabilities.drop || `[]` }}"
