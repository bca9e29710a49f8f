//go:build e2e

package serve_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/test/controlplane"
)

// incumbentChart stands for Kyverno's, whose CRDs are templates and so go with the release.
func incumbentChart(t *testing.T) string {
	folder := t.TempDir()
	check(t, os.Mkdir(folder+"/templates", 0o700))
	write := func(name, text string) { check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)) }
	write("Chart.yaml", "{apiVersion: v2, name: kyverno, version: 1.0.0}")
	write("templates/settings.yaml", `
apiVersion: v1
kind: ConfigMap
metadata: {name: kyverno, labels: {app.kubernetes.io/component: config}}
data: {resourceFilters: "[Event,*,*] [*/*,monitoring,*]", excludeGroups: "system:nodes,robots"}`)
	write("templates/crds.yaml", `
{{- range list "ClusterPolicy clusterpolicies Cluster v1" "PolicyException policyexceptions Namespaced v2" }}
{{- $part := splitList " " . }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ index $part 1 }}.kyverno.io
spec:
  group: kyverno.io
  scope: {{ index $part 2 }}
  names: {kind: {{ first $part }}, plural: {{ index $part 1 }}}
  versions:
    - {name: {{ last $part }}, served: true, storage: true, subresources: {status: {} }, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true} } }
{{- end }}`)
	return folder
}

func TestTheMoveFromKyvernoAndBack(t *testing.T) {
	cluster := must(controlplane.Start(controlplane.Options{}))(t)
	defer cluster.Stop()
	incumbent := incumbentChart(t)
	migrate := func(code int, args ...string) string {
		t.Helper()
		command := cluster.Command(os.Getenv("USHER"), append([]string{"migrate"}, args...)...)
		output, _ := command.CombinedOutput()
		if got := command.ProcessState.ExitCode(); got != code {
			t.Fatalf("migrate %v ended with %d:\n%s", args, got, output)
		}
		return string(output)
	}
	get := func(args ...string) string { return must(cluster.Kubectl(append([]string{"get"}, args...)...))(t) }
	must(cluster.Helm("install", "kyverno", incumbent, "-n", "kyverno", "--create-namespace", "--wait"))(t)
	policy := teamPolicy("team", "default")
	must(cluster.Apply(policy + teamPolicy("strange", "x", "noSuchField: true") + `---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: e, namespace: default}
spec: {exceptions: [{policyName: other, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod]}}]}}
` + lookupPolicy("ClusterPolicy", "name: calls", map[string]string{"call": `apiCall: {service: {url: "https://opa.tools.svc/v1", headers: [{key: Authorization, value: x}]}}`})))(t)

	wantText(t, migrate(1, "check"), "ClusterPolicy strange: spec.noSuchField", "until allowHTTP lists opa.tools.svc", "until exceptionNamespaces lists default",
		"[*/*,monitoring,*]", "- robots", "checked: 4, differences: 3")
	wantText(t, migrate(2, "hand-over"), "usher would not load ClusterPolicy strange")
	must(cluster.Kubectl("delete", "clusterpolicy", "strange"))(t)
	wantText(t, migrate(0, "check", "--allow-http=*.tools.svc", "--exception-namespace=default", "-o", "json"), `"differences": []`)

	usher := &installation{plane: cluster}
	defer usher.stop()
	theirs := func() string {
		return get("crd/clusterpolicies.kyverno.io", "clusterpolicy/team", "-o", "jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := theirs()
	usher.upgrade(t, chart, "shadow=true")
	usher.roll(t, 1)
	eventually(t, "the shadow to see a request", func() error {
		must(cluster.Apply(configMap("default", "bad", "")))(t)
		must(cluster.Kubectl("delete", "configmap", "bad"))(t)
		return lacks(usher.replicas[0].Log(), `"msg":"would refuse"`, "team team: fail")
	})
	wantText(t, usher.replicas[0].scrape(t), `request_allowed="false"`, `shadow="true"`)
	wantNoText(t, get("validatingwebhookconfiguration", "usher", "-o", "jsonpath={..failurePolicy}")+get("events", "-A"), "Fail", "PolicyViolation")
	wantText(t, migrate(0, "hand-over", "--dry-run"), "would: take over the CRD clusterpolicies.kyverno.io")
	if theirs() != before {
		t.Error("the shadow or the dry run wrote to Kyverno's objects")
	}

	uid := get("clusterpolicy", "team", "-o", "jsonpath={.metadata.uid}")
	wantText(t, migrate(0, "hand-over"), "done: remove 2 CRDs from revision 1 of the Helm release kyverno/kyverno")
	wantText(t, migrate(0, "hand-over"), "there is no CRD to take over")
	usher.upgrade(t, chart)
	usher.roll(t, 1)
	awaitReady(t, cluster.Session, policy)
	wantNoText(t, must(cluster.Helm("get", "manifest", "kyverno", "-n", "kyverno"))(t), "CustomResourceDefinition")
	must(cluster.Helm("uninstall", "kyverno", "-n", "kyverno", "--wait"))(t)
	output, _ := try(cluster.Session, configMap("default", "bad", ""))
	wantText(t, output, "name a team")

	// The way back.
	must(cluster.Helm("install", "kyverno", incumbent, "-n", "kyverno", "--take-ownership", "--force-conflicts"))(t)
	usher.uninstall(t)
	if now := get("clusterpolicy", "team", "-o", "jsonpath={.metadata.uid}"); now != uid {
		t.Error("the policy was made anew")
	}
	if labels := get("crd", "clusterpolicies.kyverno.io", "-o", "jsonpath={.metadata.labels}"); strings.Contains(labels, "usher") {
		t.Errorf("the CRD is still usher's: %s", labels)
	}
}
