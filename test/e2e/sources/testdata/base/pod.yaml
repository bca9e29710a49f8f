apiVersion: v1
kind: Service
metadata:
  name: till
---
apiVersion: v1
kind: Pod
metadata:
  name: till
spec:
  hostPID: false
  containers:
  - name: app
    image: till:1
    securityContext:
      privileged: true
