# Images must be built by one workflow, which has also attested to a scan without critical findings.
apiVersion: policies.kyverno.io/v1
kind: ImageValidatingPolicy
metadata:
  name: built-and-scanned
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/ephemeralcontainers]}
  matchImageReferences:
  - glob: registry.example.com/shop/*
  attestors:
  - name: release
    cosign:
      keyless:
        identities:
        - issuer: https://token.actions.githubusercontent.com
          subject: https://github.com/example/shop/.github/workflows/release.yaml@refs/heads/main
  attestations:
  - name: scan
    intoto: {type: "https://example.com/scan/v1"}
  variables:
  - name: all
    expression: images.initContainers + images.containers + images.ephemeralContainers
  validations:
  - expression: variables.all.all(image, verifyImageSignatures(image, [attestors.release]) > 0)
    message: every image must be signed by the release workflow
  - expression: >-
      variables.all.all(image, verifyAttestationSignatures(image, attestations.scan, [attestors.release]) > 0 &&
        extractPayload(image, attestations.scan).predicate.critical == 0)
    message: every image must have a scan without critical findings
