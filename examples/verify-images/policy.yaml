# Put your own registry and your cosign.pub here, then:
#   usher apply policy.yaml --resource resources.yaml --registry
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: verify-images
spec:
  rules:
  - name: ours-are-signed
    match:
      any:
      - resources: {kinds: [Pod]}
    verifyImages:
    - imageReferences: ["registry.example.com/shop/*"]
      skipImageReferences: ["registry.example.com/shop/sandbox/*"]
      failureAction: Enforce
      attestors:
      - entries:
        - keys:
            publicKeys: |
              -----BEGIN PUBLIC KEY-----
              MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE8CCaUaSfnwRmoulfW2mktVLu+Bn0
              GzFCp7bjHaxhH29bP9VtMmuwSGz65DQ5dguRaDKA+PNLV53NAjU+QE2JCA==
              -----END PUBLIC KEY-----
  - name: others-are-pinned
    match:
      any:
      - resources: {kinds: [Pod]}
    verifyImages:
    - imageReferences: ["docker.io/*"]
      failureAction: Enforce
      mutateDigest: false
      required: false
