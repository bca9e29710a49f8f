package celpolicy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PriorityLabel ranks exceptions: of those that match, the highest number decides the result.
const PriorityLabel = "polex.kyverno.io/priority"

// +kubebuilder:object:root=true
// +kubebuilder:resource:path=policyexceptions,scope=Namespaced

// PolicyException exempts objects from policies of this group.
type PolicyException struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what is exempt from which policies.
	Spec ExceptionSpec `json:"spec"`
}

// ExceptionSpec says what is exempt from which policies.
type ExceptionSpec struct {
	// PolicyRefs names the policies.
	PolicyRefs []PolicyRef `json:"policyRefs"`
	// MatchConditions must all hold for the exception to apply.
	MatchConditions []admissionv1.MatchCondition `json:"matchConditions,omitempty"`
	// Images exempts nothing by itself: the policy reads it as exceptions.allowedImages.
	Images []string `json:"images,omitempty"`
	// AllowedValues exempts nothing by itself: the policy reads it as exceptions.allowedValues.
	AllowedValues []string `json:"allowedValues,omitempty"`
	// ReportResult is how an exempt object is reported.
	// +kubebuilder:validation:Enum=skip;pass
	// +kubebuilder:default=skip
	ReportResult string `json:"reportResult,omitempty"`
	// ExpiresAt is when the exception stops applying.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// Properties are notes on the exception, such as its reason or ticket.
	Properties map[string]string `json:"properties,omitempty"`
	// EvaluationMode is the mode of the policies that the exception is for.
	EvaluationMode Mode `json:"evaluationMode,omitempty"`
}

// PolicyRef names a policy.
type PolicyRef struct {
	// Name is the policy's name.
	Name string `json:"name"`
	// Kind is the policy's kind.
	Kind string `json:"kind"`
}
