apiVersion: v1
kind: ConfigMap
metadata: {name: ceilings, namespace: shop}
data: {replicas: "4"}
