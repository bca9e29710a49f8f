package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/value"
)

// Mutation is the body of a rule that changes the request's object, or with Targets existing ones.
type Mutation struct {
	MutateExistingOnPolicyUpdate *bool             `json:"mutateExistingOnPolicyUpdate,omitempty"`
	Targets                      []Target          `json:"targets,omitempty"`
	ForEach                      []ForEachMutation `json:"foreach,omitempty"`
	Patch                        `json:",inline"`
}

// Patch is a change in one of two notations.
type Patch struct {
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	PatchStrategicMerge *value.Value `json:"patchStrategicMerge,omitempty"`
	PatchesJSON6902     string       `json:"patchesJson6902,omitempty"`
}

// ForEachMutation patches once for each item of a list.
type ForEachMutation struct {
	List string `json:"list,omitempty"`
	// +kubebuilder:validation:Enum=Ascending;Descending
	Order string `json:"order,omitempty"`
	Guard `json:",inline"`
	Patch `json:",inline"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	ForEach []ForEachMutation `json:"foreach,omitempty"`
}

// ObjectReference names an object. Each field may hold variables.
type ObjectReference struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	UID        string `json:"uid,omitempty"`
}

// Target selects existing objects to mutate.
type Target struct {
	ObjectReference `json:",inline"`
	Selector        *metav1.LabelSelector `json:"selector,omitempty"`
	Guard           `json:",inline"`
}

// Generation is the body of a rule that creates objects.
type Generation struct {
	GenerateExisting               *bool               `json:"generateExisting,omitempty"`
	Synchronize                    bool                `json:"synchronize,omitempty"`
	OrphanDownstreamOnPolicyDelete bool                `json:"orphanDownstreamOnPolicyDelete,omitempty"`
	ForEach                        []ForEachGeneration `json:"foreach,omitempty"`
	Blueprint                      `json:",inline"`
}

// Blueprint says which objects to make, and from what.
type Blueprint struct {
	ObjectReference `json:",inline"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Data      *value.Value `json:"data,omitempty"`
	Clone     ObjectName   `json:"clone,omitempty"`
	CloneList CloneList    `json:"cloneList,omitempty"`
}

// CloneList selects the objects to copy.
type CloneList struct {
	Namespace string                `json:"namespace,omitempty"`
	Kinds     []string              `json:"kinds,omitempty"`
	Selector  *metav1.LabelSelector `json:"selector,omitempty"`
}

// ForEachGeneration generates once for each item of a list.
type ForEachGeneration struct {
	List      string `json:"list,omitempty"`
	Guard     `json:",inline"`
	Blueprint `json:",inline"`
}
