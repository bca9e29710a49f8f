# Each is sent to both namespaces.
apiVersion: v1
kind: Pod
metadata: {name: till, labels: {app: till}}
spec:
  containers:
  - {name: app, image: "registry.example/till:2", env: [{name: MODE, value: open}, {name: TIER, value: none}]}
  - {name: proxy, image: "registry.example/proxy:1", resources: {requests: {cpu: 10m}}}
---
apiVersion: v1
kind: Pod
metadata: {name: scales}
spec:
  initContainers: [{name: calibrate, image: "registry.example/scales:1"}]
  containers: [{name: weigh, image: "registry.example/scales:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: sniffer, labels: {app: sniffer}}
spec:
  hostNetwork: true
  containers: [{name: app, image: "registry.example/sniffer:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: collector, labels: {app: collector}}
spec:
  selector: {matchLabels: {app: collector}}
  template:
    metadata: {labels: {app: collector}}
    spec:
      volumes: [{name: logs, hostPath: {path: /var/log}}]
      containers: [{name: app, image: "registry.example/collector:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalogue, annotations: {owner: sales}}
spec:
  replicas: 2
  selector: {matchLabels: {app: catalogue}}
  template:
    metadata: {labels: {app: catalogue}}
    spec:
      containers: [{name: app, image: "registry.example/catalogue:1", resources: {limits: {memory: 1Gi}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: redis-backup}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "registry.example/backup:1"}]
---
{apiVersion: v1, kind: Service, metadata: {name: till}, spec: {selector: {app: till}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {type: ExternalName, externalName: shop.example}}
---
{apiVersion: v1, kind: Service, metadata: {name: pinned}, spec: {selector: {app: a}, ports: [{port: 80}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: empty}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, labels: {app: till}}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: shop.example/v1
kind: Shelf
metadata: {name: top}
spec:
  goods: [{code: rice, count: 3}, {code: tea, count: 1, note: green}]
