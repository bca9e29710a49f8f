apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: verify-images
policies: [policy.yaml, keyless.yaml]
resources: [resources.yaml]
results:
# Without --registry a signature cannot be checked, and that is never a pass.
- {policy: verify-images, rule: ours-are-signed, kind: Pod, resources: [till], result: error}
- {policy: built-and-scanned, isImageValidatingPolicy: true, kind: Pod, resources: [till], result: error}
- {policy: verify-images, rule: ours-are-signed, kind: Pod, resources: [experiment], result: skip}
- {policy: verify-images, rule: others-are-pinned, kind: Pod, resources: [floating], result: fail}
- {policy: verify-images, rule: others-are-pinned, kind: Pod, resources: [pinned], result: pass}
