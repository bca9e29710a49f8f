package celpolicy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=mutatingpolicies,scope=Cluster,shortName=mpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:selectablefield:JSONPath=".spec.evaluation.mode"

// MutatingPolicy changes objects with CEL expressions.
type MutatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec MutatingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status MutatingStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=namespacedmutatingpolicies,scope=Namespaced,shortName=nmpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:selectablefield:JSONPath=".spec.evaluation.mode"

// NamespacedMutatingPolicy is a MutatingPolicy that is confined to its namespace.
type NamespacedMutatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec MutatingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status MutatingStatus `json:"status,omitempty"`
}

// MutatingSpec is what a MutatingPolicy changes.
type MutatingSpec struct {
	// MatchConstraints chooses the requests that the policy covers.
	MatchConstraints *admissionv1.MatchResources `json:"matchConstraints,omitempty"`
	// MatchConditions must all hold for the policy to apply.
	// +listType=map
	// +listMapKey=name
	MatchConditions []admissionv1.MatchCondition `json:"matchConditions,omitempty"`
	// Variables are named expressions, evaluated when they are first read.
	Variables []admissionv1.Variable `json:"variables,omitempty"`
	// TargetMatchConstraints chooses the existing objects to change, in place of the request's own.
	TargetMatchConstraints *TargetMatchConstraints `json:"targetMatchConstraints,omitempty"`
	// TargetMatchConditions must all hold for an existing object to be changed.
	TargetMatchConditions []admissionv1.MatchCondition `json:"targetMatchConditions,omitempty"`
	// Mutations apply in order, each to the result of the one before.
	Mutations []admissionv1.Mutation `json:"mutations,omitempty"`
	// ReinvocationPolicy is Never, or IfNeeded to run again after later changes to the object.
	ReinvocationPolicy admissionv1.ReinvocationPolicyType `json:"reinvocationPolicy,omitempty"`
	// FailurePolicy says whether an error refuses the request. The default is Fail.
	// +kubebuilder:validation:Enum=Ignore;Fail
	FailurePolicy *admissionv1.FailurePolicyType `json:"failurePolicy,omitempty"`
	// AuditAnnotations become properties of the result.
	AuditAnnotations []admissionv1.AuditAnnotation `json:"auditAnnotations,omitempty"`
	// WebhookConfiguration tunes the webhook that serves the policy.
	WebhookConfiguration *WebhookConfiguration `json:"webhookConfiguration,omitempty"`
	// Autogen says what is derived from the policy.
	Autogen *MutatingAutogen `json:"autogen,omitempty"`
	// Evaluation says when the policy runs, and on what.
	Evaluation *MutatingEvaluation `json:"evaluation,omitempty"`
}

// TargetMatchConstraints chooses existing objects, by rules or by an expression.
type TargetMatchConstraints struct {
	admissionv1.MatchResources `json:",inline"`

	// Expression gives an object, or a list of them under "items".
	Expression string `json:"expression,omitempty"`
}

// MutatingEvaluation says when a MutatingPolicy runs, and on what.
type MutatingEvaluation struct {
	Evaluation `json:",inline"`

	// MutateExisting changes objects that already exist.
	MutateExisting *OffByDefault `json:"mutateExisting,omitempty"`
	// SkipBackgroundRequests passes over the requests that the controllers themselves make.
	// +kubebuilder:default=true
	SkipBackgroundRequests *bool `json:"skipBackgroundRequests,omitempty"`
	// UseServerSideApply lets an apply configuration replace atomic lists and maps.
	UseServerSideApply bool `json:"useServerSideApply,omitempty"`
}

// MutatingAutogen says what is derived from the policy.
type MutatingAutogen struct {
	// PodControllers chooses the controllers to which a policy for Pods is extended.
	PodControllers *PodControllers `json:"podControllers,omitempty"`
	// MutatingAdmissionPolicy asks for an equivalent policy that the API server runs itself.
	MutatingAdmissionPolicy *OffByDefault `json:"mutatingAdmissionPolicy,omitempty"`
}

// MutatingStatus is what the controllers observed of a MutatingPolicy.
type MutatingStatus struct {
	// ConditionStatus says whether the policy is in force.
	ConditionStatus ConditionStatus `json:"conditionStatus,omitempty"`
	// Autogen shows the policy as it applies to Pods' controllers.
	Autogen MutatingAutogenStatus `json:"autogen,omitempty"`
	// Generated is true when the API server runs an equivalent policy.
	// +optional
	Generated bool `json:"generated"`
}

// MutatingAutogenStatus shows a MutatingPolicy as it applies to Pods' controllers.
type MutatingAutogenStatus struct {
	// Configs has an entry for CronJobs, "cronjobs", and one for the other controllers, "defaults".
	Configs map[string]MutatingAutogenConfig `json:"configs,omitempty"`
}

// MutatingAutogenConfig is a MutatingPolicy rewritten for controllers of one shape.
type MutatingAutogenConfig struct {
	// Targets are the controllers.
	Targets []Target `json:"targets"`
	// Spec is the rewritten policy.
	Spec *MutatingSpec `json:"spec"`
}
