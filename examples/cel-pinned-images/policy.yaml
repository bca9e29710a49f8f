apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: pinned-images
  annotations:
    policies.kyverno.io/title: Pin every image
    usher.dev/remedy: Name a version or a digest, so that a restart runs the same code.
spec:
  validationActions: [Deny]
  matchConstraints:
    # A policy for Pods alone also covers Deployments, Jobs and the other controllers.
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  variables:
  - name: containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
  - expression: >-
      variables.containers.all(c, image(c.image).tag() != 'latest' || c.image in exceptions.allowedImages)
    message: An image must not follow the tag latest.
