# A backup controller whose account is cluster-admin, and one of its running pods.
apiVersion: v1
kind: Namespace
metadata:
  name: backup
  annotations:
    openshift.io/sa.scc.mcs: s0:c27,c9
    openshift.io/sa.scc.supplemental-groups: 1000720000/10000
    openshift.io/sa.scc.uid-range: 1000720000/10000
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: archiver, namespace: backup}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: archiver}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
- {kind: ServiceAccount, name: archiver, namespace: backup}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: archiver, namespace: backup}
spec:
  selector:
    matchLabels: {app: archiver}
  template:
    metadata:
      labels: {app: archiver}
    spec:
      serviceAccountName: archiver
      containers:
      - name: archiver
        image: registry.example/backup/archiver:5.1
---
apiVersion: v1
kind: Pod
metadata:
  name: archiver-6d5f8b7c94-x2k4q
  namespace: backup
  labels: {app: archiver, pod-template-hash: 6d5f8b7c94}
  annotations: {openshift.io/scc: anyuid}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: archiver-6d5f8b7c94, controller: true, uid: 0b7c3f0e-5d1a-4c55-9a57-2f6f4f1f7a10}
spec:
  serviceAccountName: archiver
  securityContext:
    seLinuxOptions: {level: "s0:c27,c9"}
  containers:
  - name: archiver
    image: registry.example/backup/archiver:5.1
    securityContext:
      capabilities: {drop: [MKNOD]}
status: {phase: Running}
