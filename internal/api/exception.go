package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/value"
)

// PolicyException lifts some rules for some requests.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=polex,categories=kyverno
type PolicyException struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              ExceptionSpec `json:"spec"`
}

// ExceptionSpec is the body of a PolicyException.
type ExceptionSpec struct {
	Background *bool `json:"background,omitempty"`
	Match      Match `json:"match"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Conditions  *value.Value           `json:"conditions,omitempty"`
	Exceptions  []ExceptedRules        `json:"exceptions"`
	PodSecurity []PodSecurityExclusion `json:"podSecurity,omitempty"`
}

// ExceptedRules names rules of one policy. A namespaced policy is "namespace/name".
type ExceptedRules struct {
	PolicyName string   `json:"policyName"`
	RuleNames  []string `json:"ruleNames"`
}
