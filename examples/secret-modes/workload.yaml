apiVersion: v1
kind: Secret
metadata:
  name: deploy-key
  namespace: builds
stringData:
  id_ed25519: not a real key
  known_hosts: git.example ssh-ed25519 not-a-real-key
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hooks
  namespace: builds
data:
  fetch.sh: git fetch --prune
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mirror
  namespace: builds
spec:
  selector:
    matchLabels: {app: mirror}
  template:
    metadata:
      labels: {app: mirror}
    spec:
      automountServiceAccountToken: false
      containers:
      - name: git
        image: registry.example/builds/mirror:3
        volumeMounts:
        - {name: key, mountPath: /etc/git-key, readOnly: true}
        - {name: hooks, mountPath: /etc/hooks, readOnly: true}
      volumes:
      - name: key
        secret:
          secretName: deploy-key
          defaultMode: 0400
      - name: hooks
        configMap:
          name: hooks
          defaultMode: 500
