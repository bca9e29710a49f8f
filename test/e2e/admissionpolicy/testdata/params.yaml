apiVersion: v1
kind: ConfigMap
metadata: {name: limits, namespace: shop}
data: {replicas: "2", memory: 200Mi}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: limits, namespace: depot, labels: {strict: "yes"}}
data: {replicas: "1", memory: 100Mi}
