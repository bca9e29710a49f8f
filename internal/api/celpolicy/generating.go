package celpolicy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=generatingpolicies,scope=Cluster,shortName=gpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"

// GeneratingPolicy creates objects when a request matches.
type GeneratingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec GeneratingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status GeneratingStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=namespacedgeneratingpolicies,scope=Namespaced,shortName=ngpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"

// NamespacedGeneratingPolicy is a GeneratingPolicy that is confined to its namespace.
type NamespacedGeneratingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec GeneratingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status GeneratingStatus `json:"status,omitempty"`
}

// GeneratingSpec is what a GeneratingPolicy creates.
type GeneratingSpec struct {
	// MatchConstraints chooses the requests that the policy covers.
	MatchConstraints *admissionv1.MatchResources `json:"matchConstraints,omitempty"`
	// MatchConditions must all hold for the policy to apply.
	// +listType=map
	// +listMapKey=name
	MatchConditions []admissionv1.MatchCondition `json:"matchConditions,omitempty"`
	// Variables are named expressions, evaluated when they are first read.
	Variables []admissionv1.Variable `json:"variables,omitempty"`
	// Generate lists what to create.
	// +kubebuilder:validation:MinItems=1
	Generate []Generation `json:"generate"`
	// UseServerSideApply writes the objects with server-side apply.
	UseServerSideApply bool `json:"useServerSideApply,omitempty"`
	// AuditAnnotations become properties of the result.
	AuditAnnotations []admissionv1.AuditAnnotation `json:"auditAnnotations,omitempty"`
	// WebhookConfiguration tunes the webhook that serves the policy.
	WebhookConfiguration *WebhookConfiguration `json:"webhookConfiguration,omitempty"`
	// Evaluation says when the policy runs, and what becomes of its objects.
	Evaluation *GeneratingEvaluation `json:"evaluation,omitempty"`
}

// Generation is one source of objects.
// +kubebuilder:validation:XValidation:rule="has(self.expression) != has(self.template)",message="exactly one of expression or template must be set"
type Generation struct {
	// Expression calls generator.Apply.
	Expression string `json:"expression,omitempty"`
	// Template spells the objects out in YAML.
	Template *Template `json:"template,omitempty"`
}

// Interpolation says how a template's placeholders are read.
// +kubebuilder:validation:Enum=none;cel
type Interpolation string

// The ways to read placeholders.
const (
	InterpolateNone Interpolation = "none"
	InterpolateCEL  Interpolation = "cel"
)

// Template is a stream of YAML documents to create.
type Template struct {
	// Value is the YAML text.
	// +kubebuilder:validation:MinLength=1
	Value string `json:"value"`
	// Interpolate set to cel evaluates the expressions between (( and )).
	// +kubebuilder:default=none
	Interpolate Interpolation `json:"interpolate,omitempty"`
}

// GeneratingEvaluation says when a GeneratingPolicy runs, and what becomes of its objects.
type GeneratingEvaluation struct {
	// Admission runs the policy on admission requests.
	Admission *OnByDefault `json:"admission,omitempty"`
	// GenerateExisting also runs it for the objects that exist when the policy is created.
	GenerateExisting *OffByDefault `json:"generateExisting,omitempty"`
	// Synchronize keeps the generated objects in step with the policy, the trigger and their sources.
	Synchronize *OffByDefault `json:"synchronize,omitempty"`
	// OrphanDownstreamOnPolicyDelete keeps the generated objects when the policy is deleted.
	OrphanDownstreamOnPolicyDelete *OffByDefault `json:"orphanDownstreamOnPolicyDelete,omitempty"`
	// SkipBackgroundRequests passes over the requests that the controllers themselves make.
	// +kubebuilder:default=true
	SkipBackgroundRequests *bool `json:"skipBackgroundRequests,omitempty"`
}

// GeneratingStatus is what the controllers observed of a GeneratingPolicy.
type GeneratingStatus struct {
	// ConditionStatus says whether the policy is in force.
	ConditionStatus ConditionStatus `json:"conditionStatus,omitempty"`
}
