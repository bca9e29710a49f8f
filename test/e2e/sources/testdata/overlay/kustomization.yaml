namePrefix: prod-
namespace: shop
resources:
- ../base
patches:
- patch: |
    apiVersion: v1
    kind: Pod
    metadata:
      name: till
    spec:
      hostPID: true
      containers:
      - name: first
        image: proxy:1
