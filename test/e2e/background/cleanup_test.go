//go:build e2e

package background_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestCleanupDeletesOnlyWhatItHasJudged(t *testing.T) {
	t.Parallel()
	begin(t)
	apply(t, namespace("sweep", ""), object("Secret", "sweep/old", `age: "9"`, ""), object("Secret", "sweep/young", `age: "1"`, ""),
		object("Secret", "sweep/unknown", "age: many", ""), object("Secret", "kube-system/exempt", `age: "9"`, ""))
	policy := func(dryRun bool) string {
		return fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: DeletingPolicy, metadata: {name: sweep, annotations: {usher.dev/dry-run: "%t"}}, spec: {schedule: "@every 1s",
  matchConstraints: {objectSelector: {matchExpressions: [{key: age, operator: Exists}]}, resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets]}]},
  conditions: [{name: old, expression: "int(object.metadata.labels.age) > 5"}]}}`, dryRun)
	}
	kept := map[string]string{}
	for _, key := range []string{"sweep/old", "sweep/young", "sweep/unknown", "kube-system/exempt"} {
		kept[key] = uidOf(read(t, "Secret", key))
	}

	preview := plane.Command(os.Getenv("USHER"), "cleanup", "-")
	preview.Stdin = strings.NewReader(policy(false))
	output, _ := preview.CombinedOutput()
	if text := string(output); strings.Count(text, "would be deleted") != 1 || !strings.Contains(text, "Secret sweep/old would be deleted") ||
		!strings.Contains(text, "Secret sweep/unknown is kept") || preview.ProcessState.ExitCode() != 2 {
		t.Errorf("the preview ended with %d:\n%s", preview.ProcessState.ExitCode(), text)
	}

	enforce(t, policy(true))
	prints(t, "get events -n default --field-selector involvedObject.name=sweep", "would delete Secret sweep/old")
	stays(t, "Secret", kept)
	enforce(t, policy(false))
	goes(t, "Secret", "sweep/old")
	delete(kept, "sweep/old")
	stays(t, "Secret", kept)
	prints(t, "get deletingpolicy sweep -o yaml", "lastExecutionTime")
}

func TestACleanupPolicyStaysInItsNamespaceAndDistrustsDefaults(t *testing.T) {
	t.Parallel()
	begin(t)
	apply(t, namespace("tidy", ""), namespace("untidy", ""), object("Secret", "tidy/scrap", "", ""), object("Secret", "tidy/blind", "", ""), object("Secret", "untidy/scrap", "", ""))
	kept := map[string]string{"tidy/blind": uidOf(read(t, "Secret", "tidy/blind")), "untidy/scrap": uidOf(read(t, "Secret", "untidy/scrap"))}
	const policy = `{apiVersion: kyverno.io/v2, kind: CleanupPolicy, metadata: {name: %[1]s, namespace: tidy}, spec: {schedule: "@every 1s",
  match: {any: [{resources: {kinds: [Secret], names: [%[1]s]}}]}, %[2]s}}`
	enforce(t, fmt.Sprintf(policy, "scrap", ""))
	// usher may not list Leases here.
	enforce(t, fmt.Sprintf(policy, "blind", `context: [{name: users, apiCall: {urlPath: /apis/coordination.k8s.io/v1/namespaces/tidy/leases, jmesPath: "length(items)", default: 0}}],
  conditions: {all: [{key: "{{ users }}", operator: Equals, value: 0}]}`))
	goes(t, "Secret", "tidy/scrap")
	prints(t, "get events -n tidy", "Secret tidy/blind is kept")
	stays(t, "Secret", kept)
}

func TestTheTTLLabel(t *testing.T) {
	t.Parallel()
	begin(t)
	const label = "cleanup.kyverno.io/ttl: "
	apply(t, namespace("ttl", ""), object("Secret", "ttl/soon", label+"2s", ""), object("Secret", "ttl/past", label+`"2020-01-01"`, ""),
		object("Secret", "ttl/later", label+"1d", ""), object("Secret", "ttl/typo", label+"1y1s", ""), object("ConfigMap", "ttl/ungranted", label+"1s", ""))
	goes(t, "Secret", "ttl/soon", "ttl/past")
	prints(t, "get events -n ttl", "InvalidTTL")
	if read(t, "Secret", "ttl/later") == nil || read(t, "Secret", "ttl/typo") == nil || read(t, "ConfigMap", "ttl/ungranted") == nil {
		t.Error("an object went before its time, or without the right")
	}
}
