package celpolicy

// Attestor is a signer, of either Cosign's or Notary's kind.
type Attestor struct {
	// Name is its key in the variable attestors.
	Name string `json:"name"`
	// Cosign is a signer who uses Cosign.
	Cosign *CosignAttestor `json:"cosign,omitempty"`
	// Notary is a signer who uses Notation.
	Notary *NotaryAttestor `json:"notary,omitempty"`
}

// Computed is a text that is either written out or given by an expression.
type Computed struct {
	// Value is the text.
	Value string `json:"value,omitempty"`
	// Expression gives the text.
	Expression string `json:"expression,omitempty"`
}

// CosignAttestor is known by one of a key, a certificate and an identity.
type CosignAttestor struct {
	// Key is the signer's public key.
	Key *CosignKey `json:"key,omitempty"`
	// Certificate is the signer's certificate, or its authority's.
	Certificate *CosignCertificate `json:"certificate,omitempty"`
	// Keyless is who the signer is.
	Keyless *Keyless `json:"keyless,omitempty"`
	// Source says where the signatures are, if not beside the image.
	Source *SignatureSource `json:"source,omitempty"`
	// CTLog says which logs must have seen the signature.
	CTLog *Logs `json:"ctlog,omitempty"`
	// TUF is the repository that serves the trusted root.
	TUF *TUF `json:"tuf,omitempty"`
	// TrustedRoot is Sigstore's trusted root as JSON, instead of one from TUF.
	TrustedRoot *Computed `json:"trustedRoot,omitempty"`
	// Annotations must be in the signature.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// CosignKey is a public key.
type CosignKey struct {
	// Data is the key in PEM.
	Data string `json:"data,omitempty"`
	// Expression gives the key in PEM.
	Expression string `json:"expression,omitempty"`
	// KMS names a Secret as k8s://NAMESPACE/NAME. Keys in a cloud's KMS are not supported.
	KMS string `json:"kms,omitempty"`
	// HashAlgorithm is sha224, sha256, sha384 or sha512. The default is sha256.
	HashAlgorithm string `json:"hashAlgorithm,omitempty"`
}

// CosignCertificate is a signer's certificate, its chain, or both.
type CosignCertificate struct {
	// Certificate is the signer's own, in PEM.
	Certificate *Computed `json:"cert,omitempty"`
	// CertificateChain holds the authorities, in PEM.
	CertificateChain *Computed `json:"certChain,omitempty"`
}

// Keyless is a signer whose short-lived certificate names it.
type Keyless struct {
	// Identities are those of which one must have signed.
	Identities []Identity `json:"identities"`
	// Roots holds authorities in PEM, instead of the trusted root's.
	Roots string `json:"roots,omitempty"`
	// AdditionalExtensions must be in the certificate. The values may hold * and ?.
	AdditionalExtensions map[string]string `json:"additionalExtensions,omitempty"`
}

// Identity is a subject, with the issuer that vouches for it.
type Identity struct {
	// Issuer is the OIDC issuer.
	Issuer string `json:"issuer,omitempty"`
	// IssuerRegExp matches the issuer.
	IssuerRegExp string `json:"issuerRegExp,omitempty"`
	// Subject is the signer's address or URI.
	Subject string `json:"subject,omitempty"`
	// SubjectRegExp matches the subject.
	SubjectRegExp string `json:"subjectRegExp,omitempty"`
	// SubjectExpression gives a regular expression that matches the subject.
	SubjectExpression string `json:"subjectExpression,omitempty"`
}

// SignatureSource is where signatures are kept.
type SignatureSource struct {
	// Repository holds them.
	Repository string `json:"repository,omitempty"`
	// PullSecrets give access to it.
	PullSecrets []SecretName `json:"PullSecrets,omitempty"`
	// TagPrefix goes before each signature's tag.
	TagPrefix string `json:"tagPrefix,omitempty"`
}

// SecretName names a Secret.
type SecretName struct {
	// Name is the Secret's name.
	Name string `json:"name,omitempty"`
}

// Logs says which logs and authorities must have seen a signature.
type Logs struct {
	// URL is the transparency log's. It is never called: a signature must carry the log's proof.
	URL string `json:"url,omitempty"`
	// RekorPubKey is the transparency log's key, instead of the trusted root's.
	RekorPubKey string `json:"rekorPubKey,omitempty"`
	// CTLogPubKey is the certificate log's key, instead of the trusted root's.
	CTLogPubKey string `json:"ctLogPubKey,omitempty"`
	// TSACertChain is a timestamp authority's chain. When it is set, a timestamp is required.
	TSACertChain string `json:"tsaCertChain,omitempty"`
	// InsecureIgnoreTlog accepts a signature that is in no transparency log.
	InsecureIgnoreTlog bool `json:"insecureIgnoreTlog,omitempty"`
	// InsecureIgnoreSCT accepts a certificate that is in no certificate log.
	InsecureIgnoreSCT bool `json:"insecureIgnoreSCT,omitempty"`
}

// TUF is a repository of The Update Framework.
type TUF struct {
	// Mirror is its URL, which the operator must have allowed.
	Mirror string `json:"mirror,omitempty"`
	// Root is its root.json.
	Root TUFRoot `json:"root,omitempty"`
}

// TUFRoot is a root.json.
type TUFRoot struct {
	// Path is a file that holds it.
	Path string `json:"path,omitempty"`
	// Data is its content in base64.
	Data string `json:"data,omitempty"`
}

// NotaryAttestor is known by its certificates.
type NotaryAttestor struct {
	// Certs are the trusted certificates, in PEM.
	Certs *Computed `json:"certs,omitempty"`
	// TSACerts are those of timestamp authorities.
	TSACerts *Computed `json:"tsaCerts,omitempty"`
}

// Attestation is a kind of signed statement about an image.
type Attestation struct {
	// Name is its key in the variable attestations.
	Name string `json:"name"`
	// InToto is a statement that Cosign signs, by its predicate type.
	InToto *AttestationType `json:"intoto,omitempty"`
	// Referrer is an artifact that Notation signs, by its artifact type.
	Referrer *AttestationType `json:"referrer,omitempty"`
}

// AttestationType tells attestations apart.
type AttestationType struct {
	// Type is a predicate type or an artifact type.
	Type string `json:"type"`
}
