apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: team-quota}
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: team-quota, isGeneratingPolicy: true, kind: Namespace, resources: [shop], generatedResource: generated.yaml, result: pass}
