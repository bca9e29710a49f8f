package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

func podNamed(name string, containers ...string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + ", namespace: shop}\nspec:\n  containers:\n  - " + strings.Join(containers, "\n  - ") + "\n---\n"
}

func adding(name, capability string) string {
	return fmt.Sprintf("{name: %s, image: 'till:1', securityContext: {capabilities: {add: [%s]}}}", name, capability)
}

func TestBaselineFailsOnlyNewFindings(t *testing.T) {
	old := podNamed("till", adding("app", "NET_ADMIN"))
	usher := inFolderOf(t, map[string]string{"pods.yaml": old})
	const apply = "apply builtin:baseline --baseline known.yaml -r "
	usher("", apply+".").expect(t, 2, "--update-baseline")
	usher("", apply+". --update-baseline").expect(t, 0, "1 finding is in the baseline")
	usher("", apply+".").expect(t, 0, "fail: 0", "1 resource", "!did not occur")

	usher("# moved\n"+podNamed("till", "{name: first, image: a}", adding("app", "CHOWN, NET_ADMIN")), apply+"-").expect(t, 0)
	usher(podNamed("till", adding("app", "SYS_ADMIN")), apply+"-").expect(t, 1, "SYS_ADMIN", "1 finding of known.yaml did not occur")
	usher(podNamed("ledger", adding("app", "NET_ADMIN")), apply+"-").expect(t, 1)
	usher(podNamed("till", adding("app", "NET_ADMIN"), adding("second", "NET_ADMIN")), apply+"- --format github").
		expect(t, 1, "containers[1]", "!containers[0]")

	usher("kind: [", apply+"- --update-baseline").expect(t, 2)
	usher(old, apply+"-").expect(t, 0)
	usher(old, "apply builtin:baseline -r - --baseline pods.yaml --update-baseline").expect(t, 2, "pods.yaml:1: not a baseline")
}

func TestAKnownFailureDoesNotHideAnotherOfItsRule(t *testing.T) {
	for name, policy := range map[string]string{
		"pattern": configMapPolicy("validate: {pattern: {metadata: {labels: {a: ok, b: ok}}}}"),
		"deny": configMapPolicy("validate: {deny: {conditions: {any: [{key: '{{ request.object.metadata.labels.a }}', operator: NotEquals, value: ok}," +
			"{key: '{{ request.object.metadata.labels.b }}', operator: NotEquals, value: ok}]}}}"),
		"message": configMapPolicy("validate: {message: '{{ request.object.metadata.labels.b }}', deny: {}}"),
		"foreach": configMapPolicy("validate: {foreach: [{list: 'request.object.[metadata]', pattern: {labels: {a: ok}}}, {list: 'request.object.[metadata]', pattern: {labels: {b: ok}}}]}"),
		"CEL":     configMapPolicy(`validate: {cel: {expressions: [{expression: "object.metadata.labels.a == 'ok'"}, {expression: "object.metadata.labels.b == 'ok'"}]}}`),
	} {
		t.Run(name, func(t *testing.T) {
			usher := inFolderOf(t, map[string]string{"policy.yaml": policy})
			const apply = "apply policy.yaml -r - --baseline known.yaml"
			usher(configMapNamed("map", "a: bad, b: ok"), apply+" --update-baseline").expect(t, 0)
			usher(configMapNamed("map", "a: bad, b: ok"), apply).expect(t, 0)
			usher(configMapNamed("map", "a: bad, b: bad"), apply).expect(t, 1)
		})
	}
}

func TestABaselineHoldsNoErrorAndNoSecret(t *testing.T) {
	usher := inFolderOf(t, map[string]string{
		"error.yaml":  configMapPolicy(`validate: {pattern: {data: {a: "{{ request.object.missing }}"}}}`),
		"value.yaml":  configMapPolicy(`validate: {pattern: {stringData: {key: other}}}`),
		"secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: shop}\nstringData: {key: hunter2}\n",
	})
	usher("", "apply error.yaml -r secret.yaml --baseline known.yaml --update-baseline").expect(t, 1, "error: 1")
	usher("", "apply value.yaml -r secret.yaml --baseline known.yaml --update-baseline").expect(t, 0)
	if text, err := os.ReadFile("known.yaml"); err != nil || !strings.Contains(string(text), "stringData.key") || strings.Contains(string(text), "hunter2") {
		t.Errorf("%v:\n%s", err, text)
	}
	for _, format := range withExports("text") {
		usher("", "apply value.yaml -r secret.yaml --trace --format "+format).expect(t, 1, "stringData.key", "!hunter2")
	}
}

func TestGeneratedExceptionsLiftTheirFailuresAndNoOthers(t *testing.T) {
	const pod = "{hostPID: true, securityContext: {runAsUser: 0}, containers: [{name: app, image: 'till:1', securityContext: {privileged: true, runAsUser: 0}}, {name: b, image: $IMAGE}]}"
	workload := func(kind, name string) string {
		return fmt.Sprintf("apiVersion: apps/v1\nkind: %s\nmetadata: {name: %s, namespace: shop}\nspec: {template: {spec: %s}}\n---\n", kind, name, pod)
	}
	forPods := func(validate string) string {
		return strings.Replace(configMapPolicy("validate: "+validate), "ConfigMap, Secret", "Pod", 1)
	}
	for name, policy := range map[string]string{
		"pattern":     forPods("{pattern: {spec: {hostPID: false}}}"),
		"podSecurity": forPods("{podSecurity: {level: restricted, version: latest}}"),
		"CEL": "apiVersion: policies.kyverno.io/v1\nkind: ValidatingPolicy\nmetadata: {name: pid}\nspec:\n  validations: [{expression: '!object.spec.hostPID'}]\n" +
			"  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}\n",
	} {
		t.Run(name, func(t *testing.T) {
			old := workload("Deployment", "till") + workload("DaemonSet", "till")
			usher := inFolderOf(t, map[string]string{"policy.yaml": policy, "old.yaml": old})
			made := usher("", "apply policy.yaml -r old.yaml --generate-exceptions")
			made.expect(t, 1, "cleanup.kyverno.io/ttl: 720h0m0s", "!pass:")
			if err := os.WriteFile("exceptions.yaml", []byte(made.stdout), 0o600); err != nil {
				t.Fatal(err)
			}
			const apply = "apply policy.yaml -e exceptions.yaml -r -"
			itsPod := "apiVersion: v1\nkind: Pod\nmetadata: {generateName: till-5d-, namespace: shop}\nspec: " + pod
			usher(old+workload("ReplicaSet", "till-5d")+itsPod, apply).expect(t, 0, "skip: 4")
			usher(workload("Deployment", "tiller"), apply).expect(t, 1)
		})
	}
}

func TestNoExceptionForANameThatIsAGlob(t *testing.T) {
	usher := inFolderOf(t, ownerFiles())
	usher(configMapNamed(`"*"`, ""), "apply check.yaml -r - --generate-exceptions").expect(t, 1, "does not pick out one object", "!PolicyException")
	usher(configMapNamed(`"A:b"`, ""), "apply check.yaml -r - --generate-exceptions --generated-exception-ttl 0").expect(t, 1, "name: owner-label-shop-a-b-", "!ttl")
}

func TestFindingsAreOnTheFieldsLineInEveryFormat(t *testing.T) {
	usher := inFolderOf(t, ownerFiles())
	for format, want := range map[string]string{
		"sarif": `"startLine":13`, "junit": `line="13"`, "github": "::error file=maps.yaml,line=13,", "markdown": "`maps.yaml:13`", "html": `"where":"maps.yaml:13"`,
	} {
		usher("", "apply check.yaml -r maps.yaml --format "+format).expect(t, 1, want)
		usher("kind: [", "apply check.yaml -r maps.yaml -r - --format "+format).expect(t, 2, "!</html>", "!</testsuites>", "!1 fail", `!"tool"`)
	}
}

func TestTrace(t *testing.T) {
	files := ownerFiles()
	files["guarded.yaml"] = configMapPolicy("context: [{name: who, variable: {jmesPath: request.object.metadata.labels.owner}}]\n" +
		"    preconditions: {all: [{key: '{{ who }}', operator: Equals, value: till}]}\n    validate: {deny: {}}")
	usher := inFolderOf(t, files)
	usher("", "apply guarded.yaml -r maps.yaml --trace").expect(t, 1, `guarded.yaml:8: who → "till"`, `that is "" Equals "till" → false`, "skip: the rule's preconditions")
	usher(podNamed("till", "name: a"), "apply check.yaml -r - --trace").expect(t, 0, "not matched: owner/label")
	usher(strings.Replace(configMapNamed("a", ""), "shop", "yard", 1), "apply check.yaml -r - --trace").expect(t, 0, "match by namespaces → false")
	if got := usher("", "apply check.yaml -r maps.yaml --trace --format json"); !json.Valid([]byte(got.stdout)) || !strings.Contains(got.stderr, "trace ConfigMap") {
		t.Errorf("the trace is not apart from the report:\n%s", got.stdout)
	}
}

func TestWhatKyvernoHasAndUsherLacksIsRefusedByName(t *testing.T) {
	usher := inFolderOf(t, map[string]string{"kyverno-test.yaml": "envoyPayloads: [a.json]\n"})
	for _, commandLine := range []string{"oci push -i image", "docs -o .", "create metrics-config -i a", "apply p --http-payload a", "apply p --envoy-payload a", "test ."} {
		usher("", commandLine).expect(t, 2, "Kyverno")
	}
}

func TestTheExplainersFindingsAreExported(t *testing.T) {
	usher := inExample(t, "scc-takeover")
	usher("", "impact --state state.yaml --add scanner-scc.yaml -o github").expect(t, 0, "::warning file=state.yaml,", "title=constraint-changed::Deployment backup/archiver")
	usher(podNamed("till", "name: app\n    image: till\n    securityContext:\n      privileged: true"), "explain - --platform openshift-4.18 -o github").
		expect(t, 1, "::error file=stdin,line=9,title=admission-refused::Pod shop/till", "%0AFix: ")
}
