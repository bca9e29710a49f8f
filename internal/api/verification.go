package api

import "github.com/usher/usher/internal/value"

// ImageExtractor says where a custom resource keeps its images.
type ImageExtractor struct {
	Path     string `json:"path"`
	Value    string `json:"value,omitempty"`
	Name     string `json:"name,omitempty"`
	Key      string `json:"key,omitempty"`
	JMESPath string `json:"jmesPath,omitempty"`
}

// ImageVerification requires signatures or attestations of some images.
type ImageVerification struct {
	FailureAction FailureAction `json:"failureAction,omitempty"`
	// +kubebuilder:validation:Enum=Cosign;SigstoreBundle;Notary
	Type                string        `json:"type,omitempty"`
	ImageReferences     []string      `json:"imageReferences,omitempty"`
	SkipImageReferences []string      `json:"skipImageReferences,omitempty"`
	Attestors           []AttestorSet `json:"attestors,omitempty"`
	Attestations        []Attestation `json:"attestations,omitempty"`
	Repository          string        `json:"repository,omitempty"`
	CosignOCI11         bool          `json:"cosignOCI11,omitempty"`
	// +kubebuilder:default=true
	MutateDigest *bool `json:"mutateDigest,omitempty"`
	// +kubebuilder:default=true
	VerifyDigest *bool `json:"verifyDigest,omitempty"`
	// +kubebuilder:default=true
	Required *bool `json:"required,omitempty"`
	// +kubebuilder:default=true
	UseCache    *bool                `json:"useCache,omitempty"`
	Validate    *ImageValidation     `json:"validate,omitempty"`
	Credentials *RegistryCredentials `json:"imageRegistryCredentials,omitempty"`

	// The older way to write one image and one attestor.
	Image                string            `json:"image,omitempty"`
	Key                  string            `json:"key,omitempty"`
	Roots                string            `json:"roots,omitempty"`
	Subject              string            `json:"subject,omitempty"`
	Issuer               string            `json:"issuer,omitempty"`
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
	Annotations          map[string]string `json:"annotations,omitempty"`
}

// ImageValidation tests an image's named attestations together.
type ImageValidation struct {
	Message string `json:"message,omitempty"`
	Deny    *Deny  `json:"deny,omitempty"`
}

// AttestorSet needs Count of its entries, or all of them.
type AttestorSet struct {
	// +kubebuilder:validation:Minimum=1
	Count   *int       `json:"count,omitempty"`
	Entries []Attestor `json:"entries,omitempty"`
}

// Attestor is one signer, or a nested set of them.
type Attestor struct {
	Keys         *KeyAttestor         `json:"keys,omitempty"`
	Certificates *CertificateAttestor `json:"certificates,omitempty"`
	Keyless      *KeylessAttestor     `json:"keyless,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Attestor    *AttestorSet      `json:"attestor,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Repository  string            `json:"repository,omitempty"`
	// +kubebuilder:default=sha256
	SignatureAlgorithm string `json:"signatureAlgorithm,omitempty"`
}

// Transparency says which logs must have seen a signature.
type Transparency struct {
	Rekor *Rekor `json:"rekor,omitempty"`
	CTLog *CTLog `json:"ctlog,omitempty"`
}

// KeyAttestor is a signer known by its public key.
type KeyAttestor struct {
	PublicKeys string `json:"publicKeys,omitempty"`
	// +kubebuilder:default=sha256
	SignatureAlgorithm string      `json:"signatureAlgorithm,omitempty"`
	KMS                string      `json:"kms,omitempty"`
	Secret             *ObjectName `json:"secret,omitempty"`
	Transparency       `json:",inline"`
}

// CertificateAttestor is a signer known by its certificate or its chain.
type CertificateAttestor struct {
	Certificate      string `json:"cert,omitempty"`
	CertificateChain string `json:"certChain,omitempty"`
	Transparency     `json:",inline"`
}

// KeylessAttestor is a signer known by its identity.
type KeylessAttestor struct {
	Issuer               string            `json:"issuer,omitempty"`
	IssuerRegExp         string            `json:"issuerRegExp,omitempty"`
	Subject              string            `json:"subject,omitempty"`
	SubjectRegExp        string            `json:"subjectRegExp,omitempty"`
	Roots                string            `json:"roots,omitempty"`
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
	Transparency         `json:",inline"`
}

// Rekor is a log of signatures.
type Rekor struct {
	URL        string `json:"url,omitempty"`
	PublicKey  string `json:"pubkey,omitempty"`
	IgnoreTlog bool   `json:"ignoreTlog,omitempty"`
}

// CTLog is a log of certificates, with the authority for timestamps.
type CTLog struct {
	IgnoreSCT    bool   `json:"ignoreSCT,omitempty"`
	PublicKey    string `json:"pubkey,omitempty"`
	TSACertChain string `json:"tsaCertChain,omitempty"`
}

// Attestation requires a signed statement about an image.
type Attestation struct {
	Name          string        `json:"name,omitempty"`
	PredicateType string        `json:"predicateType,omitempty"`
	Type          string        `json:"type,omitempty"`
	Attestors     []AttestorSet `json:"attestors,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Conditions *value.Value `json:"conditions,omitempty"`
}

// Manifests requires that the object itself is signed.
type Manifests struct {
	Attestors        []AttestorSet   `json:"attestors,omitempty"`
	AnnotationDomain string          `json:"annotationDomain,omitempty"`
	IgnoreFields     []IgnoredFields `json:"ignoreFields,omitempty"`
	DryRun           *DryRun         `json:"dryRun,omitempty"`
	Repository       string          `json:"repository,omitempty"`
}

// IgnoredFields may differ from the signed manifest in the given objects.
type IgnoredFields struct {
	Fields  []string       `json:"fields,omitempty"`
	Objects []SignedObject `json:"objects,omitempty"`
}

// SignedObject selects objects by globs.
type SignedObject struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// DryRun compares with the signed manifest as the API server would default it.
type DryRun struct {
	Enable    bool   `json:"enable,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}
