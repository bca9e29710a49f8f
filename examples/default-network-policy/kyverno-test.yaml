apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: default-network-policy
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: default-network-policy, rule: same-namespace-only, kind: Namespace, resources: [shop], result: pass, generatedResource: generated.yaml}
- {policy: default-network-policy, rule: same-namespace-only, kind: Namespace, resources: [gateway], result: skip}
