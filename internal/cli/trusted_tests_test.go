package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const ownerTest = "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test\nmetadata: {name: owner}\npolicies: [check.yaml]\nresources: [maps.yaml]\n"

func withOwnerTest(t *testing.T, rest string) func(stdin, commandLine string) outcome {
	t.Helper()
	files := ownerFiles()
	files["kyverno-test.yaml"] = ownerTest + rest
	return inFolderOf(t, files)
}

func TestCoverage(t *testing.T) {
	const passes = "results:\n- {policy: owner, rule: label, resources: [good], result: pass}\n"
	usher := withOwnerTest(t, passes)
	usher("", "test . --coverage").expect(t, 0, "check.yaml:6: owner/label: never seen to fail", "mutate.yaml:6: owner/label: no test loads", "33.3% (1 of 3")
	usher("", "test kyverno-test.yaml --coverage-threshold 50").expect(t, 0, "50%")
	usher("", "test . --coverage-threshold 50 -o github").expect(t, 1, "::warning file=check.yaml,line=6", "below the threshold")
	usher("", "test . --coverage-threshold 101").expect(t, 2)

	usher = withOwnerTest(t, passes+"- {policy: owner, rule: label, resources: [bad], result: fail}\n")
	usher("", "test kyverno-test.yaml ./kyverno-test.yaml --coverage-threshold 100").expect(t, 0, "100% (2 of 2")
}

func TestChecks(t *testing.T) {
	const bad = "checks:\n- match: {resource: {metadata: {name: bad}}, policy: {kind: ClusterPolicy}, rule: {name: label}}\n  "
	for rest, want := range map[string]outcome{
		bad + "assert: {status: fail, ruleType: Validation, \"(contains(message, 'owner'))\": true}\n  error: {status: pass}": {0, "2 tests passed", ""},
		bad + "assert: {status: pass}":                                {1, `status: found "fail", wanted "pass"`, ""},
		bad + "error: {status: fail}":                                 {1, "under error holds", ""},
		bad + "assert: {}":                                            {2, "kyverno-test.yaml:7: the check asserts nothing", ""},
		bad + "error: {(status ==): true}":                            {2, "kyverno-test.yaml:8: ", ""},
		"checks: [{assert: {status: pass}}]":                          {1, "1 tests passed and 1 tests failed", ""},
		"checks: [{match: {rule: {name: x}}, error: {status: pass}}]": {1, "matches no result", ""},
	} {
		withOwnerTest(t, rest)("", "test . --strict").expect(t, want.code, want.stdout)
	}
}

func TestTestFormats(t *testing.T) {
	usher := withOwnerTest(t, "results:\n- {policy: owner, rule: label, result: pass}\n")
	usher("", "test . -o markdown").expect(t, 1, "| ID | POLICY | RULE | RESOURCE | RESULT | REASON |", "| Fail | `Want pass, got fail` |")
	usher("", "test . --output-format junit").expect(t, 1, `tests="2" failures="1"`, `<failure message="Want pass, got fail">`, "maps.yaml:13")
	usher("", "test . -o github").expect(t, 1, "::error file=kyverno-test.yaml,line=7,")
}

func TestACreatedTestPassesUntilThePolicyChanges(t *testing.T) {
	files := ownerFiles()
	// Two objects of one name, with different results.
	files["maps.yaml"] += strings.Replace(configMapNamed("good", ""), "ConfigMap", "Secret", 1)
	for policy, change := range map[string][2]string{"check.yaml": {`"?*"`, `"x"`}, "mutate.yaml": {"ops", "dev"}} {
		usher := inFolderOf(t, files)
		create := "create test " + policy + " -r maps.yaml -o .tests/kyverno-test.yaml"
		usher("", create).expect(t, 0)
		usher("", "test . --strict").expect(t, 0, "3 tests passed")
		usher("", "lint .tests").expect(t, 0, "warning: 0, info: 0")
		usher("", create).expect(t, 2, "--force")
		if err := os.WriteFile(policy, []byte(strings.Replace(files[policy], change[0], change[1], 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		usher("", "test .").expect(t, 1)
		usher("", create+" --force").expect(t, 0)
		usher("", "test . --strict").expect(t, 0)
	}
}

func TestACreatedTestChecksWhatIsGenerated(t *testing.T) {
	example, err := filepath.Abs("../../examples/default-network-policy")
	if err != nil {
		t.Fatal(err)
	}
	usher := inFolderOf(t, nil)
	if err := os.CopyFS("in", os.DirFS(example)); err != nil {
		t.Fatal(err)
	}
	usher("", "create test in/policy.yaml -r in/resources.yaml").expect(t, 0, "with --output it does")
	usher("", "create test in/policy.yaml -r in/resources.yaml -o out/kyverno-test.yaml").expect(t, 0)
	usher("", "test out --strict --detailed-results").expect(t, 0, "pass NetworkPolicy")
}

func TestCreatedFilesAreReadBack(t *testing.T) {
	files := ownerFiles()
	files["user.yaml"] = configMapPolicy(`validate: {message: "{{ request.userInfo.username }} {{ request.mode }} {{ request.tier }}", deny: {}}`) + "  background: false\n"
	usher := inFolderOf(t, files)
	usher("", "create exception bad --policy-rules owner,label --any kind=ConfigMap,name=*ad -o x.yaml").expect(t, 0)
	usher("", "apply check.yaml -r maps.yaml -e x.yaml").expect(t, 0, "skip: 1")
	usher("", "create user-info -u yes -g ops -c edit -o u.yaml").expect(t, 0)
	usher("", "create values -g request.mode=a=b -n shop,env=prod --rule owner,label,request.tier=no --resource owner,bad,request.mode=c -o v.yaml").expect(t, 0)
	usher("", "apply user.yaml -r maps.yaml -u u.yaml -f v.yaml").expect(t, 1, "yes a=b no", "yes c no")
	usher("", "create test -p check.yaml -r maps.yaml --pass owner,label,good,shop,ConfigMap --fail owner,label,bad,shop,ConfigMap -o kyverno-test.yaml").expect(t, 0)
	usher("", "test . --strict").expect(t, 0, "2 tests passed")
	usher("", "create cluster-role maps -g apps --resources a,b --verbs all").expect(t, 0, "aggregate-to-background-controller", "  - a\n  - b\n", "- watch")

	usher("", "create exception x --policy-rules owner --any kind=Pod").expect(t, 2, "POLICY,RULE")
	usher("", "create exception x --policy-rules a,b --any knd=Pod").expect(t, 2, "knd")
	usher("", "create exception x --policy-rules a,b --any operation=MAKE").expect(t, 2, "MAKE")
	usher("", "create values -g mode").expect(t, 2, "KEY=VALUE")
}

func TestLintExitCodes(t *testing.T) {
	usher := inFolderOf(t, ownerFiles())
	misspelt := configMapPolicy("validate: {pattern: {metadata: {lables: {a: b}}}}")
	usher("", "lint .").expect(t, 0, "check.yaml:7: info: ", "fix: make it an item")
	usher(misspelt, "lint - --disable deprecated").expect(t, 0, `fix: write "labels"`, "info: 0")
	usher(misspelt, "lint - --strict -o json").expect(t, 1, `"id": "unknown-field"`, `"line": 8`)
	usher(configMapPolicy("validat: {}"), "lint - -o sarif").expect(t, 1, `"ruleId":"invalid"`)
	usher("kind: [", "lint . - -o json").expect(t, 2, `!"findings"`)
	usher("", "lint maps.yaml").expect(t, 2, "found no policy or test")
	usher("", "lint . --disable deprecatd").expect(t, 2, `"deprecated"`)
}
