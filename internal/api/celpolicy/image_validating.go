package celpolicy

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ImageValidatingKind is the cluster-wide kind of policy that verifies images.
const ImageValidatingKind = "ImageValidatingPolicy"

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=imagevalidatingpolicies,scope=Cluster,shortName=ivpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:selectablefield:JSONPath=".spec.evaluation.mode"

// ImageValidatingPolicy checks the signatures and attestations of images with CEL expressions.
type ImageValidatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec ImageValidatingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status ImageValidatingStatus `json:"status,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=namespacedimagevalidatingpolicies,scope=Namespaced,shortName=nivpol,categories=kyverno
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditionStatus.ready"
// +kubebuilder:selectablefield:JSONPath=".spec.evaluation.mode"

// NamespacedImageValidatingPolicy is an ImageValidatingPolicy that is confined to its namespace.
type NamespacedImageValidatingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the policy does.
	Spec ImageValidatingSpec `json:"spec"`
	// Status is what the controllers observed.
	Status ImageValidatingStatus `json:"status,omitempty"`
}

// ImageValidatingSpec is what an ImageValidatingPolicy checks.
type ImageValidatingSpec struct {
	// MatchConstraints chooses the requests that the policy covers.
	MatchConstraints *admissionv1.MatchResources `json:"matchConstraints,omitempty"`
	// MatchConditions must all hold for the policy to apply.
	// +listType=map
	// +listMapKey=name
	MatchConditions []admissionv1.MatchCondition `json:"matchConditions,omitempty"`
	// MatchImageReferences chooses the images. None means all.
	MatchImageReferences []ImageMatch `json:"matchImageReferences,omitempty"`
	// Images adds lists to the variable images, beside a pod's containers.
	Images []ImageList `json:"images,omitempty"`
	// Credentials says how to sign in to registries.
	Credentials *RegistryCredentials `json:"credentials,omitempty"`
	// Attestors are the signers that expressions can name.
	Attestors []Attestor `json:"attestors,omitempty"`
	// Attestations are the statements that expressions can name.
	Attestations []Attestation `json:"attestations,omitempty"`
	// ValidationConfigurations says what is asked of every image, beside the validations.
	// +kubebuilder:default={}
	ValidationConfigurations ImageRequirements `json:"validationConfigurations,omitempty"`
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
	Autogen *ImageValidatingAutogen `json:"autogen,omitempty"`
	// Evaluation says when the policy runs, and on what.
	Evaluation *Evaluation `json:"evaluation,omitempty"`
}

// ImageMatch chooses images by one of its fields.
type ImageMatch struct {
	// Glob is a pattern with * and ?.
	Glob string `json:"glob,omitempty"`
	// Expression is a condition on the variable ref.
	Expression string `json:"expression,omitempty"`
}

// ImageList finds images in an object.
type ImageList struct {
	// Name is the list's key in the variable images.
	Name string `json:"name"`
	// Expression gives a list of references.
	Expression string `json:"expression"`
}

// RegistryCredentials says how to sign in to a registry.
type RegistryCredentials struct {
	// AllowInsecureRegistry permits plain HTTP.
	AllowInsecureRegistry bool `json:"allowInsecureRegistry,omitempty"`
	// Providers are sources of credentials.
	// +kubebuilder:validation:items:Enum=default;amazon;azure;google;github
	Providers []string `json:"providers,omitempty"`
	// Secrets are pull secrets, as "name" or "namespace/name".
	Secrets []string `json:"secrets,omitempty"`
}

// ImageRequirements is what is asked of every image that a policy matches.
type ImageRequirements struct {
	// MutateDigest pins each tag to its digest.
	// +kubebuilder:default=true
	MutateDigest *bool `json:"mutateDigest,omitempty"`
	// VerifyDigest refuses an image without a digest.
	// +kubebuilder:default=true
	VerifyDigest *bool `json:"verifyDigest,omitempty"`
	// Required refuses an image that no policy has verified.
	// +kubebuilder:default=true
	Required *bool `json:"required,omitempty"`
}

// ImageValidatingAutogen says what is derived from the policy.
type ImageValidatingAutogen struct {
	// PodControllers chooses the controllers to which a policy for Pods is extended.
	PodControllers *PodControllers `json:"podControllers,omitempty"`
}

// ImageValidatingStatus is what the controllers observed of an ImageValidatingPolicy.
type ImageValidatingStatus struct {
	// ConditionStatus says whether the policy is in force.
	ConditionStatus ConditionStatus `json:"conditionStatus,omitempty"`
	// Autogen shows the policy as it applies to Pods' controllers.
	Autogen ImageValidatingAutogenStatus `json:"autogen,omitempty"`
}

// ImageValidatingAutogenStatus shows an ImageValidatingPolicy as it applies to Pods' controllers.
type ImageValidatingAutogenStatus struct {
	// Configs has an entry for CronJobs, "cronjobs", and one for the other controllers, "defaults".
	Configs map[string]ImageValidatingAutogenConfig `json:"configs,omitempty"`
}

// ImageValidatingAutogenConfig is an ImageValidatingPolicy rewritten for controllers of one shape.
type ImageValidatingAutogenConfig struct {
	// Targets are the controllers.
	Targets []Target `json:"targets"`
	// Spec is the rewritten policy.
	Spec *ImageValidatingSpec `json:"spec"`
}
