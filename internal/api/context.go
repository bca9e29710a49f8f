package api

import "github.com/usher/usher/internal/value"

// ContextEntry gives a name to data from exactly one source.
type ContextEntry struct {
	Name            string           `json:"name"`
	ConfigMap       *ObjectName      `json:"configMap,omitempty"`
	APICall         *ContextAPICall  `json:"apiCall,omitempty"`
	ImageRegistry   *ImageRegistry   `json:"imageRegistry,omitempty"`
	Variable        *Variable        `json:"variable,omitempty"`
	GlobalReference *GlobalReference `json:"globalReference,omitempty"`
}

// ObjectName names an object whose kind is implied.
type ObjectName struct {
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// Variable is a value, a query, or a query of a value.
type Variable struct {
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Value    *value.Value `json:"value,omitempty"`
	JMESPath string       `json:"jmesPath,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Default *value.Value `json:"default,omitempty"`
}

// APICall is a request to the API server, or to a service.
type APICall struct { //nolint:revive // named after the field apiCall
	URLPath string `json:"urlPath,omitempty"`
	// +kubebuilder:default=GET
	// +kubebuilder:validation:Enum=GET;POST
	Method  string        `json:"method,omitempty"`
	Data    []RequestData `json:"data,omitempty"`
	Service *ServiceCall  `json:"service,omitempty"`
}

// ContextAPICall is an APICall whose answer a rule uses.
type ContextAPICall struct {
	APICall `json:",inline"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Default  *value.Value `json:"default,omitempty"`
	JMESPath string       `json:"jmesPath,omitempty"`
}

// RequestData is one field of a request's JSON body.
type RequestData struct {
	Key string `json:"key"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Value *value.Value `json:"value"`
}

// ServiceCall addresses a service outside the API server.
type ServiceCall struct {
	URL      string       `json:"url"`
	Headers  []HTTPHeader `json:"headers,omitempty"`
	CABundle string       `json:"caBundle,omitempty"`
}

// HTTPHeader is one header of a service call.
type HTTPHeader struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// ImageRegistry reads an image's manifest and configuration.
type ImageRegistry struct {
	Reference   string               `json:"reference"`
	JMESPath    string               `json:"jmesPath,omitempty"`
	Credentials *RegistryCredentials `json:"imageRegistryCredentials,omitempty"`
}

// RegistryCredentials says how to sign in to a registry.
type RegistryCredentials struct {
	AllowInsecureRegistry bool `json:"allowInsecureRegistry,omitempty"`
	// +kubebuilder:validation:items:Enum=default;amazon;azure;google;github
	Providers []string `json:"providers,omitempty"`
	Secrets   []string `json:"secrets,omitempty"`
}

// GlobalReference reads a GlobalContextEntry, named "entry" or "entry.projection".
type GlobalReference struct {
	Name     string `json:"name"`
	JMESPath string `json:"jmesPath,omitempty"`
}
