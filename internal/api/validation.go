package api

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/value"
)

// Validation is the body of a rule that checks objects.
type Validation struct {
	FailureAction          FailureAction           `json:"failureAction,omitempty"`
	FailureActionOverrides []FailureActionOverride `json:"failureActionOverrides,omitempty"`
	// +kubebuilder:default=true
	AllowExistingViolations *bool        `json:"allowExistingViolations,omitempty"`
	Message                 string       `json:"message,omitempty"`
	Manifests               *Manifests   `json:"manifests,omitempty"`
	PodSecurity             *PodSecurity `json:"podSecurity,omitempty"`
	CEL                     *CEL         `json:"cel,omitempty"`
	// Assert is refused: Kyverno still accepts the field, but no longer evaluates it.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Assert  *value.Value        `json:"assert,omitempty"`
	ForEach []ForEachValidation `json:"foreach,omitempty"`
	Check   `json:",inline"`
}

// Check is a test of an object or of a list's item.
type Check struct {
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Pattern *value.Value `json:"pattern,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	AnyPattern *value.Value `json:"anyPattern,omitempty"`
	Deny       *Deny        `json:"deny,omitempty"`
}

// Deny fails when its conditions hold, or always when it has none.
type Deny struct {
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Conditions *value.Value `json:"conditions,omitempty"`
}

// Guard is what a step may set up and require before it runs.
type Guard struct {
	Context []ContextEntry `json:"context,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Preconditions *value.Value `json:"preconditions,omitempty"`
}

// ForEachValidation checks each item of a list.
type ForEachValidation struct {
	List         string `json:"list,omitempty"`
	ElementScope *bool  `json:"elementScope,omitempty"`
	Guard        `json:",inline"`
	Check        `json:",inline"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	ForEach []ForEachValidation `json:"foreach,omitempty"`
}

// PodSecurity holds pods to a Pod Security Standard.
type PodSecurity struct {
	// +kubebuilder:validation:Enum=privileged;baseline;restricted
	Level   string                 `json:"level,omitempty"`
	Version string                 `json:"version,omitempty"`
	Exclude []PodSecurityExclusion `json:"exclude,omitempty"`
}

// PodSecurityExclusion lifts a control: for the pod's own fields, or with Images for those containers.
type PodSecurityExclusion struct {
	ControlName     string   `json:"controlName"`
	Images          []string `json:"images,omitempty"`
	RestrictedField string   `json:"restrictedField,omitempty"`
	Values          []string `json:"values,omitempty"`
}

// CEL checks objects as a ValidatingAdmissionPolicy does.
type CEL struct {
	// +kubebuilder:default=false
	Generate         *bool                                     `json:"generate,omitempty"`
	Expressions      []admissionregistrationv1.Validation      `json:"expressions,omitempty"`
	ParamKind        *admissionregistrationv1.ParamKind        `json:"paramKind,omitempty"`
	ParamRef         *admissionregistrationv1.ParamRef         `json:"paramRef,omitempty"`
	AuditAnnotations []admissionregistrationv1.AuditAnnotation `json:"auditAnnotations,omitempty"`
	Variables        []admissionregistrationv1.Variable        `json:"variables,omitempty"`
}
