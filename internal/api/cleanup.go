package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/value"
)

// ClusterCleanupPolicy deletes matching objects anywhere, on a schedule.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=ccleanpol,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type ClusterCleanupPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              CleanupSpec   `json:"spec"`
	Status            CleanupStatus `json:"status,omitempty"`
}

// CleanupPolicy deletes matching objects in its own namespace, on a schedule.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=cleanpol,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type CleanupPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              CleanupSpec   `json:"spec"`
	Status            CleanupStatus `json:"status,omitempty"`
}

// CleanupSpec is the body of both kinds of cleanup policy.
type CleanupSpec struct {
	Context  []ContextEntry `json:"context,omitempty"`
	Match    Match          `json:"match"`
	Exclude  *Match         `json:"exclude,omitempty"`
	Schedule string         `json:"schedule"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Conditions *value.Value `json:"conditions,omitempty"`
	// +kubebuilder:validation:Enum=Foreground;Background;Orphan
	DeletionPropagationPolicy metav1.DeletionPropagation `json:"deletionPropagationPolicy,omitempty"`
}

// CleanupStatus is what the server says of a cleanup policy.
type CleanupStatus struct {
	Conditions        []metav1.Condition `json:"conditions,omitempty"`
	LastExecutionTime *metav1.Time       `json:"lastExecutionTime,omitempty"`
}
