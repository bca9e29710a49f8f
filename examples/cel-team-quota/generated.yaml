apiVersion: v1
kind: ResourceQuota
metadata: {name: sales-quota, namespace: shop}
spec:
  hard: {pods: "20"}
