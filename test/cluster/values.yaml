# What an operator would grant for the policies of Kyverno's tests. They also count on two refusals:
# of updates to PersistentVolumeClaims, and of ConfigMap deletion by cleanup.
replicas: 1
exceptionNamespaces: ["*"]
log: {format: text}
rbac:
  extraRules:
    - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [secrets, serviceaccounts, services, pods, namespaces], verbs: [create, update, patch, delete]}
    - {apiGroups: [apps], resources: [deployments, deployments/scale], verbs: [create, update, patch, delete]}
cleanup:
  extraRules:
    - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
