package cluster

import "k8s.io/apimachinery/pkg/runtime/schema"

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
)

// The built-in resources that usher itself reads and writes.
var (
	ConfigMaps          = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	Events              = schema.GroupVersionResource{Version: "v1", Resource: "events"}
	Namespaces          = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	Pods                = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	Secrets             = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	ServiceAccounts     = schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}
	Deployments         = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	Leases              = schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}
	Definitions         = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	ClusterRoles        = schema.GroupVersionResource{Group: rbacGroup, Version: "v1", Resource: "clusterroles"}
	ClusterRoleBindings = schema.GroupVersionResource{Group: rbacGroup, Version: "v1", Resource: "clusterrolebindings"}
	Roles               = schema.GroupVersionResource{Group: rbacGroup, Version: "v1", Resource: "roles"}
	RoleBindings        = schema.GroupVersionResource{Group: rbacGroup, Version: "v1", Resource: "rolebindings"}
	MutatingWebhooks    = schema.GroupVersionResource{Group: admissionGroup, Version: "v1", Resource: "mutatingwebhookconfigurations"}
	ValidatingWebhooks  = schema.GroupVersionResource{Group: admissionGroup, Version: "v1", Resource: "validatingwebhookconfigurations"}
)
