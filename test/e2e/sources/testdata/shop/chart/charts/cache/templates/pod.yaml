apiVersion: v1
kind: ConfigMap
metadata:
  name: cache
---
apiVersion: v1
kind: Pod
metadata:
  name: cache
spec:
  volumes:
  - name: data
    hostPath: {path: /data}
