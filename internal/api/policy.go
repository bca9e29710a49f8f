// Package api holds the kyverno.io kinds as structs, from which the chart's CRDs are generated.
// One struct serves every version of a kind.
//
// +groupName=kyverno.io
// +versionName=v1
package api

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/value"
)

// Group is the API group of the kinds in this package.
const Group = "kyverno.io"

// ClusterPolicy is a set of rules for the whole cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=cpol,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="ADMISSION",type=boolean,JSONPath=".spec.admission"
// +kubebuilder:printcolumn:name="BACKGROUND",type=boolean,JSONPath=".spec.background"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].status`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ClusterPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              PolicySpec   `json:"spec"`
	Status            PolicyStatus `json:"status,omitempty"`
}

// Policy is a set of rules for its own namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pol,categories=kyverno
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="ADMISSION",type=boolean,JSONPath=".spec.admission"
// +kubebuilder:printcolumn:name="BACKGROUND",type=boolean,JSONPath=".spec.background"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type == "Ready")].status`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type Policy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              PolicySpec   `json:"spec"`
	Status            PolicyStatus `json:"status,omitempty"`
}

// PolicySpec is the body of a Policy or ClusterPolicy.
type PolicySpec struct {
	Rules []Rule `json:"rules,omitempty"`
	// +kubebuilder:validation:Enum=All;One
	ApplyRules    string        `json:"applyRules,omitempty"`
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty"`
	// +kubebuilder:default=Audit
	ValidationFailureAction          FailureAction           `json:"validationFailureAction,omitempty"`
	ValidationFailureActionOverrides []FailureActionOverride `json:"validationFailureActionOverrides,omitempty"`
	// +kubebuilder:default=false
	EmitWarning *bool `json:"emitWarning,omitempty"`
	// +kubebuilder:default=true
	Admission *bool `json:"admission,omitempty"`
	// +kubebuilder:default=true
	Background *bool `json:"background,omitempty"`
	// SchemaValidation has no effect, as in Kyverno.
	SchemaValidation               *bool                 `json:"schemaValidation,omitempty"`
	WebhookTimeoutSeconds          *int32                `json:"webhookTimeoutSeconds,omitempty"`
	MutateExistingOnPolicyUpdate   bool                  `json:"mutateExistingOnPolicyUpdate,omitempty"`
	GenerateExistingOnPolicyUpdate *bool                 `json:"generateExistingOnPolicyUpdate,omitempty"`
	GenerateExisting               bool                  `json:"generateExisting,omitempty"`
	UseServerSideApply             bool                  `json:"useServerSideApply,omitempty"`
	WebhookConfiguration           *WebhookConfiguration `json:"webhookConfiguration,omitempty"`
}

// FailurePolicy says whether an error refuses the request.
//
// +kubebuilder:validation:Enum=Ignore;Fail
type FailurePolicy string

// FailureAction says whether a violation refuses the request.
//
// +kubebuilder:validation:Enum=audit;enforce;Audit;Enforce
type FailureAction string

// Enforces reports whether the action refuses.
func (a FailureAction) Enforces() bool { return a == "Enforce" || a == "enforce" }

// FailureActionOverride gives some namespaces another action.
type FailureActionOverride struct {
	Action            FailureAction         `json:"action,omitempty"`
	Namespaces        []string              `json:"namespaces,omitempty"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// WebhookConfiguration is what a policy asks of the webhook that serves it.
type WebhookConfiguration struct {
	FailurePolicy   FailurePolicy                            `json:"failurePolicy,omitempty"`
	TimeoutSeconds  *int32                                   `json:"timeoutSeconds,omitempty"`
	MatchConditions []admissionregistrationv1.MatchCondition `json:"matchConditions,omitempty"`
}

// Rule selects objects and does one thing with them.
type Rule struct {
	// +kubebuilder:validation:MaxLength=63
	Name             string                      `json:"name"`
	Context          []ContextEntry              `json:"context,omitempty"`
	ReportProperties map[string]string           `json:"reportProperties,omitempty"`
	Match            Match                       `json:"match"`
	Exclude          *Match                      `json:"exclude,omitempty"`
	ImageExtractors  map[string][]ImageExtractor `json:"imageExtractors,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Preconditions    *value.Value                             `json:"preconditions,omitempty"`
	CELPreconditions []admissionregistrationv1.MatchCondition `json:"celPreconditions,omitempty"`
	Mutate           *Mutation                                `json:"mutate,omitempty"`
	Validate         *Validation                              `json:"validate,omitempty"`
	Generate         *Generation                              `json:"generate,omitempty"`
	VerifyImages     []ImageVerification                      `json:"verifyImages,omitempty"`
	// +kubebuilder:default=true
	SkipBackgroundRequests *bool `json:"skipBackgroundRequests,omitempty"`
}

// PolicyStatus is what the server says of a policy.
type PolicyStatus struct {
	Ready                     *bool                 `json:"ready,omitempty"`
	Conditions                []metav1.Condition    `json:"conditions,omitempty"`
	Autogen                   AutogenStatus         `json:"autogen,omitempty"`
	RuleCount                 RuleCount             `json:"rulecount,omitempty"`
	ValidatingAdmissionPolicy AdmissionPolicyStatus `json:"validatingadmissionpolicy,omitempty"`
}

// AutogenStatus lists the rules derived for pod controllers.
type AutogenStatus struct {
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Rules *value.Value `json:"rules,omitempty"`
}

// RuleCount counts a policy's own rules by type.
type RuleCount struct {
	Validate     int `json:"validate"`
	Generate     int `json:"generate"`
	Mutate       int `json:"mutate"`
	VerifyImages int `json:"verifyimages"`
}

// AdmissionPolicyStatus says whether a ValidatingAdmissionPolicy was derived from the policy.
type AdmissionPolicyStatus struct {
	Generated bool   `json:"generated"`
	Message   string `json:"message"`
}
