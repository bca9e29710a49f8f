apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: default-requests}
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: default-requests, isMutatingPolicy: true, kind: Job, resources: [stocktake], patchedResources: patched.yaml, result: pass}
