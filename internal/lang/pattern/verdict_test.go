package pattern_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/lang/pattern"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/result"
)

func TestViolationsListEveryField(t *testing.T) {
	verdict := match(t, podPattern, `
metadata:
  annotations: {profile/a: none, profile/b: unconfined}
spec:
  hostNetwork: true
  containers:
  - {name: istio-proxy, image: "proxy:latest"}
  - name: app
    image: docker.io/app
    securityContext: {privileged: true}
    resources:
      limits: {memory: 2Gi}
  - {name: side, image: r.corp/side, ports: [{containerPort: 80}], resources: {limits: {}}}`)
	var got []string
	for _, v := range verdict.Violations() {
		got = append(got, fmt.Sprintf("%s %s is %s, wanted %s (%s)", v.Position, v.Path, v.Found, v.Wanted, v.Demand))
	}
	want := []string{
		`object.yaml:5 spec.hostNetwork is true, wanted no such field (policy.yaml:4)`,
		`object.yaml:10 spec.containers[1].securityContext.privileged is true, wanted false (policy.yaml:8)`,
		`object.yaml:9 spec.containers[1].image is "docker.io/app", wanted text matching *.corp/* and text not matching *:latest (policy.yaml:7)`,
		`object.yaml:12 spec.containers[1].resources.limits.memory is "2Gi", wanted at most 1Gi (policy.yaml:10)`,
		`object.yaml:13 spec.containers[2].ports[0].containerPort is 80, wanted from 1024 to 65535 (policy.yaml:9)`,
		`object.yaml:3 metadata.annotations.profile/b is "unconfined", wanted text matching runtime/*, or none (policy.yaml:2)`,
		`object.yaml:2 metadata.labels.app is null, wanted a non-empty value (policy.yaml:2)`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestWanted(t *testing.T) {
	for _, c := range [][3]string{
		{`{a: "x | y"}`, `{a: z}`, "a: one of x, y"},
		{`{a: "!z"}`, `{a: z}`, "a: anything but z"},
		{`{a: ""}`, `{a: z}`, `a: ""`},
		{`{a: null}`, `{a: z}`, "a: an empty value or no such field"},
		{`{a: "1!-5"}`, `{a: 2}`, "a: less than 1 or more than 5"},
		{`{a: {b: "*"}}`, `{}`, "a.b: any value"},
		{`{a: {=(b): 1}}`, `{}`, "a: a map"},
		{`{a: {b: 1}}`, `{a: 1}`, "a: a map"},
		{`{a: [ALL]}`, `{}`, "a: a list in which each item is ALL"},
		{`{a: [ALL]}`, `{a: [ALL, RAW]}`, "a[1]: ALL"},
		{`{^(a): [{name: x, X(b): null}]}`, `{a: []}`, "a: an item with no b, name: x"},
		{`{^(z): [{b: 1}], a: 1}`, `{}`, "a: 1"},
	} {
		violations := match(t, c[0], c[1]).Violations()
		if len(violations) != 1 || violations[0].Path.String()+": "+violations[0].Wanted != c[2] {
			t.Errorf("%s on %s: got %v, want %s", c[0], c[1], violations, c[2])
		}
	}
}

func TestDetail(t *testing.T) {
	for _, c := range [][3]string{
		{`{a: 1}`, `{a: 1}`, ""},
		{`{a: x}`, `{}`, "resource value '<nil>' does not match 'x' at path /a/"},
		{`{X(a): x}`, `{a: 1}`, "negation anchor matched in resource: /a/ is not allowed"},
		{`{<(a): x}`, `{a: z}`, "global anchor mismatch: resource value 'z' does not match 'x' at path /a/"},
		{
			`{a: [{(b): 1}]}`, `{a: [{}, {b: 2}]}`,
			"conditional anchor mismatch: conditional anchor key doesn't exist in the resource; " +
				"conditional anchor mismatch: resource value '2' does not match '1' at path /a/1/b/",
		},
	} {
		if got := match(t, c[0], c[1]).Detail(); got != c[2] {
			t.Errorf("%s on %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

// FuzzMatch checks that the walks which explain a verdict agree with the one that gave it.
func FuzzMatch(f *testing.F) {
	f.Add(podPattern, `{metadata: {labels: {}}, spec: {containers: [{name: a, image: b}]}}`)
	f.Add(`{=(a): [{(b): 1-2, <(c): [[x]]}], ^(d): [{X(e): 1}], f: {g: "*"}}`, `{a: [{b: 1, c: [[y]]}, {}], d: [{}]}`)
	f.Add(`{metadata: {labels: {(a*): ">1s | !2Gi", "b?": "{{ team }}"}}}`, `{metadata: {labels: {a: 2s, ab: c, bb: d}}}`)
	f.Fuzz(func(t *testing.T, patternText, objectText string) {
		document, err := manifest.ParseOne("policy.yaml", patternText)
		object, objectErr := manifest.ParseOne("object.yaml", objectText)
		if err != nil || objectErr != nil {
			return
		}
		compiled, err := pattern.Compile(document)
		if err != nil {
			return
		}
		env := newEnv(t)
		env.Budget = budget.New(t.Context(), budget.Default())
		verdict, err := compiled.Match(env, object)
		if err != nil {
			return
		}
		broken := verdict.Outcome == result.Fail || verdict.Outcome == result.Error
		if broken != (len(verdict.Violations()) > 0) ||
			(verdict.Outcome == result.Fail) != (verdict.Path() != "") ||
			(verdict.Outcome == result.Pass) != (verdict.Detail() == "") {
			t.Errorf("%s with path %q, detail %q and violations %v", verdict.Outcome, verdict.Path(), verdict.Detail(), verdict.Violations())
		}
	})
}
