package celpolicy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=validatingpolicies,scope=Cluster,shortName=vpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:selectablefield:JSONPath=".spec.evaluation.mode"

// ValidatingPolicy checks objects with CEL expressions.
type ValidatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec ValidatingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status ValidatingStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=namespacedvalidatingpolicies,scope=Namespaced,shortName=nvpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:selectablefield:JSONPath=".spec.evaluation.mode"

// NamespacedValidatingPolicy is a ValidatingPolicy that is confined to its namespace.
type NamespacedValidatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec ValidatingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status ValidatingStatus `json:"status,omitempty"`
}

// ValidatingSpec is what a ValidatingPolicy checks.
type ValidatingSpec struct {
	// MatchConstraints chooses the requests that the policy covers.
	MatchConstraints *admissionv1.MatchResources `json:"matchConstraints,omitempty"`
	// MatchConditions must all hold for the policy to apply.
	// +listType=map
	// +listMapKey=name
	MatchConditions []admissionv1.MatchCondition `json:"matchConditions,omitempty"`
	// Variables are named expressions, evaluated when they are first read.
	Variables []admissionv1.Variable `json:"variables,omitempty"`
	// Validations must all hold. The first that does not gives the message.
	Validations []admissionv1.Validation `json:"validations,omitempty"`
	// ValidationActions says what a failure leads to. The default is Deny.
	// +listType=set
	// +kubebuilder:validation:items:Enum=Deny;Audit;Warn
	ValidationActions []admissionv1.ValidationAction `json:"validationActions,omitempty"`
	// FailurePolicy says whether an error refuses the request. The default is Fail.
	// +kubebuilder:validation:Enum=Ignore;Fail
	FailurePolicy *admissionv1.FailurePolicyType `json:"failurePolicy,omitempty"`
	// AuditAnnotations become properties of the result.
	AuditAnnotations []admissionv1.AuditAnnotation `json:"auditAnnotations,omitempty"`
	// WebhookConfiguration tunes the webhook that serves the policy.
	WebhookConfiguration *WebhookConfiguration `json:"webhookConfiguration,omitempty"`
	// Autogen says what is derived from the policy.
	Autogen *ValidatingAutogen `json:"autogen,omitempty"`
	// Evaluation says when the policy runs, and on what.
	Evaluation *Evaluation `json:"evaluation,omitempty"`
}

// ValidatingAutogen says what is derived from the policy.
type ValidatingAutogen struct {
	// PodControllers chooses the controllers to which a policy for Pods is extended.
	PodControllers *PodControllers `json:"podControllers,omitempty"`
	// ValidatingAdmissionPolicy asks for an equivalent policy that the API server runs itself.
	ValidatingAdmissionPolicy *OffByDefault `json:"validatingAdmissionPolicy,omitempty"`
}

// ValidatingStatus is what the controllers observed of a ValidatingPolicy.
type ValidatingStatus struct {
	// ConditionStatus says whether the policy is in force.
	ConditionStatus ConditionStatus `json:"conditionStatus,omitempty"`
	// Autogen shows the policy as it applies to Pods' controllers.
	Autogen ValidatingAutogenStatus `json:"autogen,omitempty"`
	// Generated is true when the API server runs an equivalent policy.
	// +optional
	Generated bool `json:"generated"`
}

// ValidatingAutogenStatus shows a ValidatingPolicy as it applies to Pods' controllers.
type ValidatingAutogenStatus struct {
	// Configs has an entry for CronJobs, "cronjobs", and one for the other controllers, "defaults".
	Configs map[string]ValidatingAutogenConfig `json:"configs,omitempty"`
}

// ValidatingAutogenConfig is a ValidatingPolicy rewritten for controllers of one shape.
type ValidatingAutogenConfig struct {
	// Targets are the controllers.
	Targets []Target `json:"targets"`
	// Spec is the rewritten policy.
	Spec *ValidatingSpec `json:"spec"`
}
