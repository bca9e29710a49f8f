# Two workloads to try the built-in policies on.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: till}
  template:
    metadata:
      labels: {app: till}
    spec:
      containers:
      - name: app
        image: registry.example/till:2.1
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-shipper
  namespace: shop
spec:
  selector:
    matchLabels: {app: log-shipper}
  template:
    metadata:
      labels: {app: log-shipper}
    spec:
      containers:
      - name: shipper
        image: registry.example/shipper:1.4
        securityContext:
          privileged: true  # left over from debugging
        volumeMounts:
        - {name: logs, mountPath: /logs, readOnly: true}
      volumes:
      - name: logs
        hostPath: {path: /var/log}
