package api

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Match selects requests: by any of some filters, by all of them, or by the one written in place.
type Match struct {
	Any    []Filter `json:"any,omitempty"`
	All    []Filter `json:"all,omitempty"`
	Filter `json:",inline"`
}

// Filter selects requests by their object and their sender. Every criterion given must hold.
type Filter struct {
	Resources    Resources        `json:"resources,omitempty"`
	Roles        []string         `json:"roles,omitempty"`
	ClusterRoles []string         `json:"clusterRoles,omitempty"`
	Subjects     []rbacv1.Subject `json:"subjects,omitempty"`
}

// NamesUsers reports whether the filter depends on who sent the request.
func (f *Filter) NamesUsers() bool { return len(f.Roles)+len(f.ClusterRoles)+len(f.Subjects) > 0 }

// Resources describes objects.
type Resources struct {
	Kinds             []string              `json:"kinds,omitempty"`
	Name              string                `json:"name,omitempty"`
	Names             []string              `json:"names,omitempty"`
	Namespaces        []string              `json:"namespaces,omitempty"`
	Annotations       map[string]string     `json:"annotations,omitempty"`
	Selector          *metav1.LabelSelector `json:"selector,omitempty"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// +kubebuilder:validation:items:Enum=CREATE;CONNECT;UPDATE;DELETE
	Operations []string `json:"operations,omitempty"`
}

// Filters lists every filter of the match, whichever way it is written. A nil Match has none.
func (m *Match) Filters() []Filter {
	switch {
	case m == nil:
		return nil
	case len(m.Any) > 0:
		return m.Any
	case len(m.All) > 0:
		return m.All
	default:
		return []Filter{m.Filter}
	}
}
