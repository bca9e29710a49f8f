apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-network-policy
  annotations:
    policies.kyverno.io/description: A new namespace takes traffic only from itself until its owners allow more.
spec:
  rules:
  - name: same-namespace-only
    match:
      any:
      - resources:
          kinds: [Namespace]
    preconditions:
      all:
      - key: "{{ request.object.metadata.labels.network || 'closed' }}"
        operator: NotEquals
        value: open
    generate:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      name: same-namespace-only
      namespace: "{{ request.object.metadata.name }}"
      synchronize: true
      data:
        spec:
          podSelector: {}
          policyTypes: [Ingress]
          ingress:
          - from:
            - podSelector: {}
