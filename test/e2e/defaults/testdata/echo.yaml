# With any mutating policy, apply prints every object as it was judged. This one changes none.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: echo
spec:
  rules:
  - name: echo
    match:
      any:
      - resources:
          kinds: [Lease]
    mutate:
      patchStrategicMerge:
        kind: Lease
