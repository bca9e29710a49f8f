package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GlobalContextEntry keeps data at hand for every cluster-wide policy.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=gctxentry,categories=kyverno
// +kubebuilder:subresource:status
type GlobalContextEntry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              GlobalContextSpec   `json:"spec"`
	Status            GlobalContextStatus `json:"status,omitempty"`
}

// GlobalContextSpec has one source, and queries of it that are computed ahead.
type GlobalContextSpec struct {
	KubernetesResource *KubernetesResource `json:"kubernetesResource,omitempty"`
	APICall            *RepeatedAPICall    `json:"apiCall,omitempty"`
	Projections        []Projection        `json:"projections,omitempty"`
}

// KubernetesResource is a collection to watch.
type KubernetesResource struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
}

// RepeatedAPICall is a call to poll.
type RepeatedAPICall struct {
	APICall `json:",inline"`
	// +kubebuilder:default=`10m`
	RefreshInterval *metav1.Duration `json:"refreshInterval,omitempty"`
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	RetryLimit int `json:"retryLimit,omitempty"`
}

// Projection is a named query of an entry's data.
type Projection struct {
	Name     string `json:"name"`
	JMESPath string `json:"jmesPath"`
}

// GlobalContextStatus is what the server says of an entry.
type GlobalContextStatus struct {
	Ready           *bool              `json:"ready,omitempty"`
	Conditions      []metav1.Condition `json:"conditions,omitempty"`
	LastRefreshTime *metav1.Time       `json:"lastRefreshTime,omitempty"`
}
