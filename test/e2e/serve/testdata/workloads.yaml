apiVersion: v1
kind: Pod
spec: {containers: [{name: app, image: "shop/till:1"}]}
---
apiVersion: v1
kind: Pod
spec: {containers: [{name: app, image: shop/till}]}
---
apiVersion: v1
kind: Pod
spec: {hostNetwork: true, containers: [{name: app, image: "shop/till:1", ports: [{containerPort: 80}]}]}
---
apiVersion: apps/v1
kind: DaemonSet
spec:
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec: {containers: [{name: app, image: shop/till, securityContext: {privileged: true}}]}
---
apiVersion: batch/v1
kind: CronJob
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "shop/till:1"}]}}}}
