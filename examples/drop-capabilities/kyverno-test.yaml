apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: drop-capabilities
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: drop-capabilities, rule: drop-all, kind: Deployment, resources: [till], result: pass}
- {policy: drop-capabilities, rule: drop-all, kind: Deployment, resources: [ledger, mailer], result: fail}
