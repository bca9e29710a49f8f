apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: replica-ceiling}
policies: [policy.yaml]
resources: [resources.yaml]
paramResources: [params.yaml]
results:
- {policy: replica-ceiling, isValidatingAdmissionPolicy: true, kind: Deployment, resources: [till], result: pass}
- {policy: replica-ceiling, isValidatingAdmissionPolicy: true, kind: Deployment, resources: [catalogue], result: fail}
