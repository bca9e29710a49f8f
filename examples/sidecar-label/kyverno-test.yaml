apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: sidecar-label
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: sidecar-label, rule: join-mesh, kind: Namespace, resources: [shop], result: pass, patchedResources: patched.yaml}
- {policy: sidecar-label, rule: join-mesh, kind: Namespace, resources: [batch], result: skip, patchedResources: patched.yaml}
