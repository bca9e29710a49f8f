# What "helm template" prints for a chart that gets in by granting itself the privileged SCC.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: scales
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scales
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:scc:privileged"}
subjects:
- {kind: ServiceAccount, name: scales}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: scales
spec:
  selector:
    matchLabels: {app: scales}
  template:
    metadata:
      labels: {app: scales}
    spec:
      serviceAccountName: scales
      containers:
      - name: driver
        image: registry.example/shop/scales:1.4
        securityContext: {privileged: true}
---
apiVersion: queues.example.com/v1
kind: Broker
metadata:
  name: receipts
spec:
  replicas: 3
