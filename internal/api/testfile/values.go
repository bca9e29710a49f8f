package testfile

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/value"
)

// Values is a values file.
type Values struct {
	Header     `json:",inline"`
	ValuesSpec `json:",inline"`
}

// ValuesSpec gives variables their values. A variable's name is a dotted path.
type ValuesSpec struct {
	GlobalValues      *value.Value      `json:"globalValues,omitempty"`
	Policies          []PolicyValues    `json:"policies,omitempty"`
	NamespaceSelector []NamespaceLabels `json:"namespaceSelector,omitempty"`
	Namespaces        []*value.Value    `json:"namespaces,omitempty"`
	Subresources      []Subresource     `json:"subresources,omitempty"`
}

// PolicyValues are for one policy.
type PolicyValues struct {
	Name      string `json:"name"`
	Resources []struct {
		Name   string       `json:"name"`
		Values *value.Value `json:"values,omitempty"`
	} `json:"resources,omitempty"`
	Rules []struct {
		Name          string       `json:"name"`
		Values        *value.Value `json:"values,omitempty"`
		ForeachValues *value.Value `json:"foreachValues,omitempty"`
	} `json:"rules,omitempty"`
}

// NamespaceLabels gives a namespace its labels.
type NamespaceLabels struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// Subresource says that objects of one kind are a subresource of another.
type Subresource struct {
	Subresource    metav1.APIResource `json:"subresource"`
	ParentResource metav1.APIResource `json:"parentResource"`
}

// UserInfo says who sends the requests.
type UserInfo struct {
	Header       `json:",inline"`
	Roles        []string                  `json:"roles,omitempty"`
	ClusterRoles []string                  `json:"clusterRoles,omitempty"`
	UserInfo     authenticationv1.UserInfo `json:"userInfo,omitempty"`
}

// Context holds the objects and images that policies may look up.
type Context struct {
	Header `json:",inline"`
	Spec   struct {
		Resources []*value.Value `json:"resources,omitempty"`
		Images    []*value.Value `json:"images,omitempty"`
	} `json:"spec"`
}

// ClusterResource holds the definitions and objects of a test's cluster.
type ClusterResource struct {
	Header `json:",inline"`
	Spec   struct {
		CRDs      []string       `json:"crds,omitempty"`
		Resources []*value.Value `json:"resources,omitempty"`
	} `json:"spec"`
}
