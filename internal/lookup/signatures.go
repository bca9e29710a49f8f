package lookup

import (
	"context"

	"github.com/usher/usher/internal/value"
)

// Signatures finds out who has signed an image. An error means that the question stays open, as
// when a registry is down. That nobody has signed is a Verdict.
type Signatures interface {
	// Resolve returns the digest that a reference stands for.
	Resolve(ctx context.Context, image Image) (string, error)
	Verify(ctx context.Context, check SignatureCheck) (Verdict, error)
	// TrustedRoot returns a Sigstore trusted root as JSON. The zero TUF means the operator's choice.
	TrustedRoot(ctx context.Context, source TUF) (string, error)
	// Files returns the layers of a small artifact, such as a bundle of manifests.
	Files(ctx context.Context, image Image) ([][]byte, error)
}

// SignatureCheck asks whether one signer vouches for one image.
type SignatureCheck struct {
	Image       Image // with its Digest
	Signer      Signer
	Attestation string // the type of statement that is wanted; empty for a plain signature
	Cache       CacheUse
}

// CacheUse says what a check may do with earlier verdicts.
type CacheUse uint8

// The uses of the cache.
const (
	UseCache    CacheUse = iota
	BypassCache          // ask the registry
	OnlyCache            // ask no registry; what is not remembered is not verified
)

// Verdict is the answer to a SignatureCheck.
type Verdict struct {
	Verified   bool
	Reason     string         // why not
	Statements []*value.Value // the verified attestations; each has a "predicate"
}

// SignatureFormat is a way to store signatures in a registry.
type SignatureFormat uint8

// The formats.
const (
	Cosign         SignatureFormat = iota // signature tags and Sigstore bundles
	SigstoreBundle                        // bundles only
	Notary
)

// Signer is whom a policy trusts. With no key, certificate or chain it is keyless. Keys and
// certificates are PEM.
type Signer struct {
	Format       SignatureFormat
	AnyStatement bool // a bundle with any attestation counts as a signature

	PublicKey string
	Hash      string // sha224, sha256 (the default), sha384 or sha512

	Certificate, Chain string

	Identities []Identity        // any one of them; none means anybody
	Extensions map[string]string // globs for a certificate's extensions, by name or OID
	Roots      string            // instead of the trusted root's authorities

	Annotations map[string]string // that the signature must carry

	Repository string // where the signatures are, if not beside the image
	TagPrefix  string

	IgnoreLog, IgnoreSCT bool
	LogKey, CTLogKey     string // instead of the trusted root's logs
	TimestampChain       string // when set, a timestamp from this authority is required
	TrustedRoot          string // as JSON, instead of one from TUF
	TUF                  TUF
}

// Identity is the subject and the issuer of a keyless signer. What is empty is not checked.
type Identity struct {
	Subject, Issuer             string
	SubjectRegExp, IssuerRegExp string
	Globs                       bool // Subject and Issuer may hold wildcards
}

// TUF is a repository that serves a trusted root.
type TUF struct {
	Mirror   string
	Root     string // its root.json
	RootFile string
}
