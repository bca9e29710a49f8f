apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: pinned-images}
policies: [policy.yaml]
resources: [resources.yaml]
exceptions: [exception.yaml]
results:
- {policy: pinned-images, isValidatingPolicy: true, kind: Pod, resources: [till, toolbox], result: pass}
- {policy: pinned-images, isValidatingPolicy: true, kind: Deployment, resources: [catalogue], result: fail}
