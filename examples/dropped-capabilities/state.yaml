apiVersion: v1
kind: Namespace
metadata:
  name: identity
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: staff
  namespace: identity
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: hardened
spec:
  requiredDropCapabilities: [ALL]
  allowedCapabilities: [NET_BIND_SERVICE]
  allowPrivilegeEscalation: false
  volumes: [configMap, emptyDir, projected, secret]
  runAsUser: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: use-hardened
  namespace: identity
rules:
- apiGroups: [policy]
  resources: [podsecuritypolicies]
  resourceNames: [hardened]
  verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: use-hardened
  namespace: identity
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: use-hardened}
subjects:
- {kind: ServiceAccount, name: staff, namespace: identity}
