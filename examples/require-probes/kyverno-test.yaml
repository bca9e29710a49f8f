apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: require-probes
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: require-probes, rule: ready-and-alive, kind: Deployment, resources: [till], result: pass}
- {policy: require-probes, rule: ready-and-alive, kind: Deployment, resources: [ledger], result: fail}
