package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/test/registry"
)

func TestImageValidatingPolicy(t *testing.T) {
	r := newRig(t)
	signed, unsigned := r.image("app:v1", r.signer), r.image("tool:v1")
	pinned := signed.ByTag() + "@" + signed.Digest
	for _, text := range []string{imagePolicy("p", celByKey(r.signer)), namespaced(imagePolicy("p", celByKey(r.signer)))} {
		policies := compile(t, text)
		r.admit(policies, pod(signed.ByTag())).want(t, "pass").wantImage(t, pinned)
		r.admit(policies, deployment(signed.ByTag())).want(t, "pass").wantImage(t, pinned)
		r.admit(policies, pod(signed.ByTag(), unsigned.ByTag())).want(t, "fail!", "refused")
		r.phase(t.Context(), policies, rule.Offline, creation(t, pod(signed.ByTag())), result.Validate, result.Verify).want(t, "pass")
		r.phase(t.Context(), policies, rule.Background, creation(t, pod(signed.ByTag())), result.Verify, result.Validate).want(t, "fail!", "does not have a digest")
	}
	for _, match := range []string{fmt.Sprintf("{glob: %q}", unsigned.ByTag()), fmt.Sprintf(`{expression: "ref == '%s'"}`, unsigned.ByTag())} {
		policies := compile(t, imagePolicy("p", "matchImageReferences: ["+match+"], "+celByKey(r.signer)))
		r.admit(policies, pod(unsigned.ByTag())).want(t, "fail!")
		r.admit(policies, pod(signed.ByTag())).want(t, "pass").wantImage(t, signed.ByTag())
	}
}

func TestExpressions(t *testing.T) {
	r := newRig(t)
	r.restart(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: keys, namespace: shop}, data: {ours: %q}}", r.signer.PublicKey()))
	image := r.Push(t, "app:v1", nil)
	r.Refer(t, image, registry.BundleType, r.signer.Bundle(t, image, scanType, `{"critical": 0}`))
	fields := fmt.Sprintf(`attestations: [{name: scan, intoto: {type: %q}}], images: [{name: extra, expression: "[object.spec.containers[0].image]"}],
		attestors: [%s, %s, {name: fetched, cosign: {ctlog: {insecureIgnoreTlog: true}, key: {expression: "resource.Get('v1', 'configmaps', 'shop', 'keys').data.ours"}}},
		{name: blank, cosign: {keyless: {identities: [{subjectExpression: "''"}]}}}], validationConfigurations: {required: false}, `,
		scanType, celAttestor("ours", r.signer), celAttestor("theirs", registry.NewSigner(t)))
	for condition, outcome := range map[string]string{
		"verifyImageSignatures(image, [attestors.ours, attestors.theirs, attestors.fetched]) == 2":                                              "pass",
		"verifyImageSignatures(image, [attestors.ours, attestors.ours]) == 1":                                                                   "pass",
		"verifyImageSignatures(images.extra[0], [attestors.ours]) == 1":                                                                         "pass",
		"verifyAttestationSignatures(image, attestations.scan, [attestors.ours]) == 1 && extractPayload(image, 'scan').predicate.critical == 0": "pass",
		"getImageData(image).config.rootfs.diff_ids.size() == 1":                                                                                "pass",
		"verifyAttestationSignatures(image, attestations.scan, [attestors.theirs]) > 0":                                                         "fail!",
		"extractPayload(image, attestations.scan).predicate.critical == 0":                                                                      "error!",
		"verifyAttestationSignatures(image, 'sbom', [attestors.ours]) == 0":                                                                     "error!",
		"verifyImageSignatures(image, [{'name': 'ours'}]) > 0":                                                                                  "error!",
		"verifyImageSignatures(image, [attestors.blank]) >= 0":                                                                                  "error!",
	} {
		t.Run(condition, func(t *testing.T) {
			r.admit(compile(t, imagePolicy("p", fields+forEach(condition))), pod(r.front.Of(image).ByTag())).want(t, outcome)
		})
	}
}

func TestRequiredAcrossPolicies(t *testing.T) {
	r := newRig(t)
	signed, other := r.image("app:v1", r.signer), r.image("tool:v1")
	catchAll := imagePolicy("all", `validations: [{expression: "true"}]`)
	verifying := imagePolicy("app", fmt.Sprintf(`matchImageReferences: [{glob: "%s*"}], %s`, signed.Repository, celByKey(r.signer)))
	r.admit(compile(t, catchAll, verifying), pod(signed.ByTag())).want(t, "pass pass")
	r.admit(compile(t, verifying, catchAll), pod(signed.ByTag())).want(t, "pass pass")
	r.admit(compile(t, catchAll, verifying), pod(signed.ByTag(), other.ByTag())).want(t, "fail! pass", "no policy performed a signature")
	r.admit(compile(t, catchAll, namespaced(verifying)), pod(signed.ByTag())).want(t, "fail! pass")

	lenient := strings.Replace(imagePolicy("p", celByKey(r.signer)), "> 0", ">= 0", 1)
	r.admit(compile(t, lenient), pod(other.ByTag())).want(t, "fail!", "failed signature or attestation verification")
	onlyContainers := strings.Replace(pod(signed.ByTag()), "spec: {", fmt.Sprintf("spec: {initContainers: [{name: i, image: %q}], ", other.ByTag()), 1)
	r.admit(compile(t, imagePolicy("p", celByKey(r.signer))), onlyContainers).want(t, "fail!", other.ByTag())
}

func TestNamespacedPolicyNamesNoTUFRepository(t *testing.T) {
	r := newRig(t)
	fields := strings.Replace(celByKey(r.signer), "ctlog:", "tuf: {root: {path: root.json}}, ctlog:", 1)
	r.admit(compile(t, namespaced(imagePolicy("p", fields))), pod(r.image("app:v1", r.signer).ByDigest())).want(t, "error!", "only its own namespace")
}

func TestNotation(t *testing.T) {
	const sbomType = "application/vnd.example.sbom"
	r := newRig(t)
	authority := registry.StartSigstore(t)
	ours, theirs := authority.Signer(t, "", ""), registry.StartSigstore(t).Signer(t, "", "")
	notarize := func(signer *registry.Signer, target registry.Pushed) registry.Pushed {
		r.Refer(t, target, registry.NotationType, signer.Notation(t, r.Registry, target))
		return target
	}
	sbom := func(image registry.Pushed, format string) registry.Pushed {
		return r.Refer(t, image, sbomType, registry.Layer{MediaType: "application/json", Content: fmt.Appendf(nil, `{"format": %q}`, format)})
	}
	good, otherFormat, unsignedSBOM := notarize(ours, r.Push(t, "app:good", nil)), notarize(ours, r.Push(t, "app:format", nil)), notarize(ours, r.Push(t, "app:sbom", nil))
	notarize(ours, sbom(good, "CycloneDX"))
	notarize(ours, sbom(otherFormat, "SPDX"))
	sbom(unsignedSBOM, "CycloneDX")
	copied := r.Push(t, "app:copied", nil)
	r.Refer(t, copied, registry.NotationType, ours.Notation(t, r.Registry, good))

	attestors := fmt.Sprintf("attestors: [{entries: [{certificates: {cert: %q}}]}]", authority.Root())
	older := compile(t, classic(fmt.Sprintf(`type: Notary, %s, attestations: [{type: %s, %[1]s,
		conditions: [{all: [{key: "{{ format }}", operator: Equals, value: CycloneDX}]}]}]`, attestors, sbomType)))
	newer := compile(t, imagePolicy("p", fmt.Sprintf("attestors: [{name: ours, notary: {certs: {value: %q}}}], attestations: [{name: sbom, referrer: {type: %s}}], %s",
		authority.Root(), sbomType, forEach(isSigned+" && verifyAttestationSignatures(image, 'sbom', [attestors.ours]) > 0 && extractPayload(image, 'sbom').format == 'CycloneDX'"))))
	r.admit(older, pod(good.ByTag())).want(t, "pass pass")
	r.admit(newer, pod(good.ByTag())).want(t, "pass")
	for image, reason := range map[registry.Pushed]string{
		otherFormat: "attestation checks failed", unsignedSBOM: "no signatures found", copied: "for another image",
		notarize(theirs, r.Push(t, "app:theirs", nil)): "authenticity", r.Push(t, "app:bare", nil): "no signatures found",
	} {
		r.admit(older, pod(image.ByTag())).want(t, "fail! fail!", reason)
		r.admit(newer, pod(image.ByTag())).want(t, "fail!")
	}
}
