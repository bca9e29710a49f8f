apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: require-probes
  annotations:
    policies.kyverno.io/description: Without probes, traffic reaches pods that are starting or stuck.
    # Jobs end by themselves, and take no traffic.
    pod-policies.kyverno.io/autogen-controllers: DaemonSet,Deployment,StatefulSet
spec:
  rules:
  - name: ready-and-alive
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Each container needs a readiness probe and a liveness probe.
      pattern:
        spec:
          containers:
          - readinessProbe: "*"
            livenessProbe: "*"
