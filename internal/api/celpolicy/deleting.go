package celpolicy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=deletingpolicies,scope=Cluster,shortName=dpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"

// DeletingPolicy deletes the objects that meet its conditions, on a schedule.
type DeletingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec DeletingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status DeletingStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=namespaceddeletingpolicies,scope=Namespaced,shortName=ndpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"

// NamespacedDeletingPolicy is a DeletingPolicy that is confined to its namespace.
type NamespacedDeletingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec DeletingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status DeletingStatus `json:"status,omitempty"`
}

// DeletingSpec is what a DeletingPolicy deletes, and when.
type DeletingSpec struct {
	// MatchConstraints chooses the objects to consider. Its operations do not count.
	MatchConstraints *admissionv1.MatchResources `json:"matchConstraints,omitempty"`
	// Conditions must all hold for an object to be deleted.
	Conditions []admissionv1.MatchCondition `json:"conditions,omitempty"`
	// Variables are named expressions, evaluated when they are first read.
	Variables []admissionv1.Variable `json:"variables,omitempty"`
	// Schedule is in cron format.
	Schedule string `json:"schedule"`
	// DeletionPropagationPolicy says what becomes of a deleted object's dependents.
	// +kubebuilder:validation:Enum=Foreground;Background;Orphan
	DeletionPropagationPolicy *metav1.DeletionPropagation `json:"deletionPropagationPolicy,omitempty"`
}

// DeletingStatus is what the controllers observed of a DeletingPolicy.
type DeletingStatus struct {
	// ConditionStatus says whether the policy is in force.
	ConditionStatus ConditionStatus `json:"conditionStatus,omitempty"`
	// LastExecutionTime is when the policy last ran.
	LastExecutionTime metav1.Time `json:"lastExecutionTime,omitempty"`
}
