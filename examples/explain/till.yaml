# Runs on most Kubernetes clusters. OpenShift refuses its pods, because it picks its own IDs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
  namespace: shop
spec:
  selector:
    matchLabels: {app: till}
  template:
    metadata:
      labels: {app: till}
    spec:
      securityContext:
        runAsUser: 100
        fsGroup: 100
      containers:
      - name: till
        image: registry.example/shop/till:3.2
        ports:
        - containerPort: 8080
