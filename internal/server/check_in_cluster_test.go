package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/policy"
)

func TestWhatCannotWorkInACluster(t *testing.T) {
	deployments, _ := kube.ResourceOf(kube.ParseKind("apps/v1", "Deployment"))
	catalog := &cluster.Catalog{Served: []cluster.Served{{Resource: deployments, Subresource: "scale", Carries: kube.ParseKind("autoscaling/v1", "Scale")}}}
	matching := func(kind string, background bool) string {
		return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p},
  spec: {background: %t, rules: [{name: r, match: {resources: {kinds: [%q]}}, validate: {deny: {}}}]}}`, background, kind)
	}
	const exception = `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e, namespace: n1},
  spec: {background: %t, exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{subjects: [{kind: User, name: dev}]}]}}}`
	const inGroup = `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {validations: [{expression: "true"}],
  matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [v1], resources: [deployments], operations: [CREATE]}]}}}`
	for text, want := range map[string]string{
		matching("Deployment", true):    "[] <nil>",
		matching("Deployment/*", false): "[] <nil>",
		matching("Deployment/*", true):  "spec.rules[0].match: a background scan cannot see subresources",
		matching("Scale", true):         "cannot see subresources",
		matching("Scale", false):        "never matches Scale",
		matching("Deploymnet", true):    "which this cluster does not serve] <nil>",
		fmt.Sprintf(inGroup, "*"):       "[] <nil>",
		fmt.Sprintf(inGroup, ""):        "does not serve deployments in the groups",
		fmt.Sprintf(exception, true):    "spec.match: a background scan has no user",
		fmt.Sprintf(exception, false):   "[] <nil>",
	} {
		document, err := manifest.ParseOne("", text)
		if err != nil {
			t.Fatal(err)
		}
		compiled, err := policy.Compile(document)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(checkInCluster(compiled, document, catalog)); !strings.Contains(got, want) {
			t.Errorf("%s\ngot %s", text, got)
		}
	}
}
