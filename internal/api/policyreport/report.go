// Package policyreport declares the reports of the Kubernetes Policy working group.
//
// +groupName=wgpolicyk8s.io
// +versionName=v1alpha2
package policyreport

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The API of these kinds.
const (
	Group   = "wgpolicyk8s.io"
	Version = "v1alpha2"
)

// PolicyReport is what the policies say of one object in a namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=polr
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=".scope.kind"
// +kubebuilder:printcolumn:name="Name",type=string,JSONPath=".scope.name"
// +kubebuilder:printcolumn:name="Pass",type=integer,JSONPath=".summary.pass"
// +kubebuilder:printcolumn:name="Fail",type=integer,JSONPath=".summary.fail"
// +kubebuilder:printcolumn:name="Warn",type=integer,JSONPath=".summary.warn"
// +kubebuilder:printcolumn:name="Error",type=integer,JSONPath=".summary.error"
// +kubebuilder:printcolumn:name="Skip",type=integer,JSONPath=".summary.skip"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type PolicyReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Body              `json:",inline"`
}

// ClusterPolicyReport is what the policies say of one cluster-scoped object.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=cpolr
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=".scope.kind"
// +kubebuilder:printcolumn:name="Name",type=string,JSONPath=".scope.name"
// +kubebuilder:printcolumn:name="Pass",type=integer,JSONPath=".summary.pass"
// +kubebuilder:printcolumn:name="Fail",type=integer,JSONPath=".summary.fail"
// +kubebuilder:printcolumn:name="Warn",type=integer,JSONPath=".summary.warn"
// +kubebuilder:printcolumn:name="Error",type=integer,JSONPath=".summary.error"
// +kubebuilder:printcolumn:name="Skip",type=integer,JSONPath=".summary.skip"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type ClusterPolicyReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Body              `json:",inline"`
}

// Body is what both kinds hold. Other tools write reports too, so it has fields that usher leaves out.
type Body struct {
	Scope         *corev1.ObjectReference `json:"scope,omitempty"`
	ScopeSelector *metav1.LabelSelector   `json:"scopeSelector,omitempty"`
	Summary       Summary                 `json:"summary,omitempty"`
	Results       []Result                `json:"results,omitempty"`
}

// Summary counts results by outcome.
type Summary struct {
	Pass  int `json:"pass,omitempty"`
	Fail  int `json:"fail,omitempty"`
	Warn  int `json:"warn,omitempty"`
	Error int `json:"error,omitempty"`
	Skip  int `json:"skip,omitempty"`
}

// Result is one rule's verdict.
type Result struct {
	Source   string `json:"source,omitempty"`
	Policy   string `json:"policy"`
	Rule     string `json:"rule,omitempty"`
	Category string `json:"category,omitempty"`
	// +kubebuilder:validation:Enum=critical;high;low;medium;info
	Severity  string           `json:"severity,omitempty"`
	Timestamp metav1.Timestamp `json:"timestamp,omitempty"`
	// +kubebuilder:validation:Enum=pass;fail;warn;error;skip
	Result           string                   `json:"result,omitempty"`
	Scored           bool                     `json:"scored,omitempty"`
	Resources        []corev1.ObjectReference `json:"resources,omitempty"`
	ResourceSelector *metav1.LabelSelector    `json:"resourceSelector,omitempty"`
	Message          string                   `json:"message,omitempty"`
	Properties       map[string]string        `json:"properties,omitempty"`
}
