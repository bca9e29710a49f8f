apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: two-replicas
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: two-replicas, rule: at-least-two, kind: Deployment, resources: [till], result: pass}
- {policy: two-replicas, rule: at-least-two, kind: Deployment, resources: [ledger, mailer], result: fail}
