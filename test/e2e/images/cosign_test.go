//go:build e2e

package images_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"testing"

	"github.com/usher/usher/test/registry"
)

func inBothFormats(t *testing.T, test func(*testing.T, *rig, format)) {
	for _, in := range []format{tags, bundles} {
		t.Run(in.String(), func(t *testing.T) { test(t, newRig(t, ""), in) })
	}
}

// take reads the one signature or attestation that cosign has stored for an image.
func (r *rig) take(t *testing.T, in format, image registry.Pushed, suffix string) registry.Layer {
	if in == bundles {
		return r.Layers(t, r.Referrers(t, image)[0])[0]
	}
	return r.Layers(t, image.Beside(suffix))[0]
}

func (r *rig) plant(t *testing.T, in format, image registry.Pushed, suffix string, layer registry.Layer) {
	if in == bundles {
		r.Refer(t, image, registry.BundleType, layer)
		return
	}
	r.Tag(t, image, suffix, layer)
}

func TestSignatures(t *testing.T) {
	inBothFormats(t, func(t *testing.T, r *rig, in format) {
		key := r.newKey(t, "ours")
		r.newKey(t, "theirs")
		signed, unsigned, foreign, copied := r.Push(t, "app:signed", nil), r.Push(t, "app:unsigned", nil), r.Push(t, "app:foreign", nil), r.Push(t, "app:copied", nil)
		r.sign(t, in, signed, "--key", "ours.key", "-a", "stage=prod")
		r.sign(t, in, foreign, "--key", "theirs.key")
		r.plant(t, in, copied, ".sig", r.take(t, in, signed, ".sig"))
		wanted := map[string]expectation{
			"by-tag":     {pod(signed.ByTag()), "pass", "verified image signatures for " + signed.ByTag()},
			"by-digest":  {pod(signed.ByDigest()), "pass", ""},
			"unsigned":   {pod(unsigned.ByTag()), "fail", "no signatures found"},
			"other-key":  {pod(foreign.ByTag()), "fail", "another key"},
			"copied":     {pod(copied.ByTag()), "fail", "for another image"},
			"forged":     {forged(unsigned.ByDigest()), "fail", "no signatures found"},
			"tag-lies":   {pod(signed.ByTag() + "@" + unsigned.Digest), "fail", "no signatures found"},
			"not-pushed": {pod(signed.Repository + ":later"), "fail", "no such image"},
		}
		r.apply(t, classic(byKey(key)), wanted, "--registry")
		r.apply(t, imagePolicy(celKey(key), isSigned), withoutMessages(wanted), "--registry")

		one := func(outcome, message string) map[string]expectation {
			return map[string]expectation{"signed": {pod(signed.ByDigest()), outcome, message}}
		}
		r.apply(t, classic(byKey(key)), one("error", "pass --registry"))
		r.apply(t, imagePolicy(celKey(key), isSigned), one("error", "pass --registry"))
		r.apply(t, classic("annotations: {stage: prod}, "+byKey(key)), one("pass", ""), "--registry")
		r.apply(t, classic("annotations: {stage: test}, "+byKey(key)), one("fail", "required annotations"), "--registry")
		r.apply(t, classic(fmt.Sprintf("attestors: [{entries: [{keys: {publicKeys: %q}}]}]", key)), one("fail", "transparency log"), "--registry")
		r.apply(t, classic("type: SigstoreBundle, "+byKey(key)), one(map[format]string{tags: "fail", bundles: "pass"}[in], ""), "--registry")
	})
}

// tamper changes the statement in an envelope, and leaves its signature.
func tamper(t *testing.T, layer registry.Layer, from, to string) registry.Layer {
	payload := regexp.MustCompile(`"payload":\s*"([^"]+)"`).FindSubmatch(layer.Content)[1]
	statement, err := base64.StdEncoding.DecodeString(string(payload))
	check(t, err)
	if !bytes.Contains(statement, []byte(from)) {
		t.Fatalf("no %s in %s", from, statement)
	}
	changed := base64.StdEncoding.AppendEncode(nil, bytes.Replace(statement, []byte(from), []byte(to), 1))
	layer.Content = bytes.Replace(layer.Content, payload, changed, 1)
	return layer
}

func TestAttestations(t *testing.T) {
	inBothFormats(t, func(t *testing.T, r *rig, in format) {
		key := r.newKey(t, "ours")
		clean, flawed, copied, bare := r.Push(t, "app:clean", nil), r.Push(t, "app:flawed", nil), r.Push(t, "app:copied", nil), r.Push(t, "app:bare", nil)
		r.attest(t, in, clean, `{"verdict": "clean"}`, "--key", "ours.key")
		r.attest(t, in, flawed, `{"verdict": "flawed"}`, "--key", "ours.key")
		r.plant(t, in, copied, ".att", r.take(t, in, clean, ".att"))
		// The flawed image once more, in a repository where its only attestation has been doctored.
		tampered := r.Push(t, "doctored:v1", r.Pull(t, flawed))
		r.plant(t, in, tampered, ".att", tamper(t, r.take(t, in, flawed, ".att"), `"flawed"`, `"clean"`))
		wanted := map[string]expectation{
			"clean":    {pod(clean.ByTag()), "pass", "verified image attestations"},
			"flawed":   {pod(flawed.ByTag()), "fail", "the scan says flawed"},
			"tampered": {pod(tampered.ByTag()), "fail", "invalid signature"},
			"copied":   {pod(copied.ByTag()), "fail", "for another image"},
			"bare":     {pod(bare.ByTag()), "fail", "no attestations found"},
		}
		conditions := `conditions: [{all: [{key: "{{ verdict }}", operator: Equals, value: clean, message: "the scan says {{ verdict }}"}]}]`
		r.apply(t, classic(fmt.Sprintf("attestations: [{type: %q, %s, %s}]", scanType, byKey(key), conditions)), wanted, "--registry")
		r.apply(t, imagePolicy(celKey(key), "verifyAttestationSignatures(image, attestations.scan, [attestors.signer]) > 0 && "+
			"extractPayload(image, attestations.scan).predicate.verdict == 'clean'"), withoutMessages(wanted), "--registry")
		r.apply(t, classic(byKey(key)), map[string]expectation{"only-attested": {pod(clean.ByTag()), "fail", "no signatures found"}}, "--registry")
	})
}

func TestKeyless(t *testing.T) {
	const builder, issuer = "builder@example.com", "https://issuer.example.com"
	inBothFormats(t, func(t *testing.T, r *rig, in format) {
		ours, theirs := registry.StartSigstore(t), registry.StartSigstore(t)
		as := func(sigstore *registry.Sigstore, email, issuer string) []string {
			return []string{
				"--fulcio-url", sigstore.URL, "--rekor-url", sigstore.URL, "--identity-token", r.write(t, "token", sigstore.Token(t, email, issuer)),
				"--trusted-root", r.write(t, "signing.json", sigstore.TrustedRoot(t)), "--insecure-skip-verify", "--oidc-disable-ambient-providers",
			}
		}
		signedBy := func(tag string, flags []string) registry.Pushed {
			image := r.Push(t, "app:"+tag, nil)
			r.sign(t, in, image, flags...)
			return image
		}
		good := signedBy("good", as(ours, builder, issuer))
		r.attest(t, in, good, `{}`, as(ours, builder, issuer)...)
		wanted := map[string]expectation{
			"good":            {pod(good.ByTag()), "pass", ""},
			"other-identity":  {pod(signedBy("identity", as(ours, "intern@example.com", issuer)).ByTag()), "fail", "subject mismatch"},
			"other-issuer":    {pod(signedBy("issuer", as(ours, builder, "https://other.example.com")).ByTag()), "fail", "issuer mismatch"},
			"other-authority": {pod(signedBy("authority", as(theirs, builder, issuer)).ByTag()), "fail", "no trusted transparency log"},
		}
		identity := fmt.Sprintf("subject: %q, issuer: %q", builder, issuer)
		keyless := func(more string) string {
			return "attestors: [{entries: [{keyless: {" + identity + ", " + more + "}}]}]"
		}
		operators := []string{"--registry", "--trusted-root", r.write(t, "trusted_root.json", ours.TrustedRoot(t))}
		r.apply(t, classic(keyless("ctlog: {ignoreSCT: true}")), wanted, operators...)
		r.apply(t, classic(keyless(fmt.Sprintf("roots: %q, rekor: {pubkey: %q}, ctlog: {ignoreSCT: true}", ours.Root(), ours.LogKey()))), wanted, "--registry")
		r.apply(t, imagePolicy(fmt.Sprintf("keyless: {identities: [{%s}]}, ctlog: {insecureIgnoreSCT: true}, trustedRoot: {value: %q}", identity, ours.TrustedRoot(t)), isSigned),
			withoutMessages(wanted), "--registry")
		r.apply(t, classic(fmt.Sprintf("attestations: [{type: %q, %s}]", scanType, keyless("ctlog: {ignoreSCT: true}"))),
			map[string]expectation{"attested": {pod(good.ByTag()), "pass", ""}}, operators...)
		if in == tags {
			older, misfiled := r.Push(t, "app:older", nil), r.Push(t, "app:misfiled", nil)
			for _, image := range []registry.Pushed{older, misfiled} {
				r.attest(t, in, image, `{}`, append(as(ours, builder, issuer), "--rekor-entry-type", "intoto")...)
			}
			const logEntry = "dev.sigstore.cosign/bundle"
			layer := r.take(t, in, misfiled, ".att")
			layer.Annotations[logEntry] = r.take(t, in, older, ".att").Annotations[logEntry]
			r.plant(t, in, misfiled, ".att", layer)
			r.apply(t, classic(fmt.Sprintf("attestations: [{type: %q, %s}]", scanType, keyless("ctlog: {ignoreSCT: true}"))), map[string]expectation{
				"older-entry": {pod(older.ByTag()), "pass", ""}, "misfiled": {pod(misfiled.ByTag()), "fail", "no trusted transparency log"},
			}, operators...)
		}
		r.apply(t, classic(keyless("")), map[string]expectation{"no-sct": {pod(good.ByTag()), "fail", "certificate log"}}, operators...)
	})
}

func TestSignaturesInAnotherRepository(t *testing.T) {
	inBothFormats(t, func(t *testing.T, r *rig, in format) {
		key, image, store := r.newKey(t, "ours"), r.Push(t, "app:v1", nil), r.Host+"/signatures"
		r.env = append(r.env, "COSIGN_REPOSITORY="+store)
		r.sign(t, in, image, "--key", "ours.key")
		r.apply(t, classic(byKey(key)), map[string]expectation{"beside": {pod(image.ByTag()), "fail", "no signatures found"}}, "--registry")
		wanted := map[string]expectation{"apart": {pod(image.ByTag()), "pass", ""}}
		r.apply(t, classic(fmt.Sprintf("repository: %q, %s", store, byKey(key))), wanted, "--registry")
		r.apply(t, imagePolicy(fmt.Sprintf("source: {repository: %q}, %s", store, celKey(key)), isSigned), wanted, "--registry")
	})
}

func TestPassword(t *testing.T) {
	r := newRig(t, "open-sesame")
	key, image := r.newKey(t, "ours"), r.Push(t, "app:v1", nil)
	r.write(t, ".docker/config.json", r.DockerConfig())
	r.sign(t, bundles, image, "--key", "ours.key")
	expect := func(outcome, message string) {
		t.Helper()
		r.apply(t, classic(byKey(key)), map[string]expectation{"private": {pod(image.ByTag()), outcome, message}}, "--registry")
	}
	expect("pass", "")

	r.write(t, ".docker/config.json", "{}")
	expect("error", "401 Unauthorized")

	r.write(t, "docker-credential-test", fmt.Sprintf("#!/bin/sh\necho '{\"Username\": %q, \"Secret\": %q}'\n", registry.User, r.Password))
	r.write(t, ".docker/config.json", fmt.Sprintf(`{"credHelpers": {%q: "test"}}`, r.Host))
	expect("pass", "")
}
