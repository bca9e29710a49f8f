package cosign

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	_ "github.com/sigstore/rekor/pkg/types/intoto/v0.0.1" // lets such an entry be read
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

// olderEntry is a log entry of the kind intoto 0.0.1, which older releases of Cosign wrote for
// attestations and sigstore-go does not compare with a signature. It holds the envelope's hash.
type olderEntry struct {
	Kind, APIVersion string
	Spec             struct {
		PublicKey []byte
		Content   struct{ Hash struct{ Value string } }
	}
}

// loggedInOlderEntry returns when a trusted log saw the envelope under the key, if it did so in that form.
func (s *Signature) loggedInOlderEntry(key crypto.PublicKey, logs root.TrustedMaterial) (at time.Time, logged bool) {
	entry := s.logEntries[0]
	var body olderEntry
	if s.bundled || s.envelope == nil || json.Unmarshal(entry.TransparencyLogEntry().GetCanonicalizedBody(), &body) != nil ||
		body.Kind != "intoto" || body.APIVersion != "0.0.1" {
		return at, false
	}
	sum := sha256.Sum256(s.timestamped)
	logged = body.Spec.Content.Hash.Value == hex.EncodeToString(sum[:]) && isKeyIn(body.Spec.PublicKey, key) && tlog.VerifySET(entry, logs.RekorLogs()) == nil
	return entry.IntegratedTime(), logged
}

func isKeyIn(keyOrCertificate []byte, key crypto.PublicKey) bool {
	if bytes.Contains(keyOrCertificate, []byte("CERTIFICATE")) {
		certificates, err := Certificates(string(keyOrCertificate))
		return err == nil && cryptoutils.EqualKeys(certificates[0].PublicKey, key) == nil
	}
	logged, err := publicKey(string(keyOrCertificate))
	return err == nil && cryptoutils.EqualKeys(logged, key) == nil
}
