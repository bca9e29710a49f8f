apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: sidecar-label
  annotations:
    policies.kyverno.io/description: New namespaces join the service mesh unless they opt out.
spec:
  rules:
  - name: join-mesh
    match:
      any:
      - resources:
          kinds: [Namespace]
    mutate:
      patchStrategicMerge:
        metadata:
          labels:
            +(istio-injection): enabled
