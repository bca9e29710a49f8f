package pattern_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/lang/pattern"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

func parse(t testing.TB, name, text string) *value.Value {
	t.Helper()
	parsed, err := manifest.ParseOne(name, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func compile(t testing.TB, text string) *pattern.Pattern {
	t.Helper()
	compiled, err := pattern.Compile(parse(t, "policy.yaml", text))
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func newEnv(t testing.TB) *jmespath.Env {
	t.Helper()
	names := parse(t, "", `{team: red, limit: 3, key: app, choice: "x | y", shape: {(a): 1, b: 2}, shapes: [{a: 1}]}`)
	return &jmespath.Env{Scope: jmespath.MapScope{Names: names}}
}

func match(t *testing.T, patternText, objectText string) pattern.Verdict {
	t.Helper()
	verdict, err := compile(t, patternText).Match(newEnv(t), parse(t, "object.yaml", objectText))
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

func TestScalars(t *testing.T) {
	const absent = ""
	for _, c := range []struct {
		pattern          string
		accepts, refuses []string
	}{
		{`true`, []string{`true`, `[true, true]`, `[]`}, []string{`false`, `"true"`, absent, `[true, false]`}},
		{`"true"`, []string{`true`, `"true"`}, []string{`false`, absent}},
		{`2`, []string{`2`, `2.0`, `"2"`}, []string{`2.5`, `"2.0"`, `x`, absent}},
		{`1.5`, []string{`1.5`, `"1.50"`}, []string{`1`, `true`}},
		{`null`, []string{absent, `0`, `""`, `false`}, []string{`1`, `x`, `true`, `{}`}},
		{`"*"`, []string{`""`, `{}`, `[{}]`, `false`}, []string{absent}},
		{`"?*"`, []string{`x`, `0`, `false`}, []string{`""`, absent, `{}`}},
		{`"!*:latest"`, []string{`"a:1"`}, []string{`"a:latest"`, absent}},
		{`"a | b & !c"`, []string{`a`, `b`, `"a | b & !c"`}, []string{`c`}},
		{`"<5"`, []string{`4`, `4.5`, `"4"`, `100m`, absent}, []string{`5`, `x`, `true`}},
		{`"<= 1Gi"`, []string{`1024Mi`, `0.5Gi`, `1000`}, []string{`1025Mi`, `lots`}},
		{`">5m"`, []string{`1h`, `301s`, `1`}, []string{`300s`, `0`, absent}},
		{`"1Gi"`, []string{`1024Mi`}, []string{`1G`}},
		{`"-2-3"`, []string{`-2`, `3`, absent}, []string{`-3`, `3.5`}},
		{`"1Mi!-2Mi"`, []string{`1Ki`, `3Mi`}, []string{`1Mi`, `2Mi`, `x`}},
		{`"1-2-3"`, []string{`1-2-3`}, []string{`2`}},
		{`">a"`, nil, []string{`b`, `a`}},
		{`"!"`, []string{`"!"`}, []string{`x`}},
		{`"80*"`, []string{`8080`, `8080.0`, `80.5`}, []string{`443`}},
		{`">1"`, []string{`"1e100"`, `"1e999999999"`}, []string{`"1e-999999999"`}},
		{`M`, []string{`M`}, []string{`k`, `0`, absent}},
	} {
		for _, found := range slices.Concat(c.accepts, c.refuses) {
			object := "{k: " + found + "}"
			if found == absent {
				object = "{}"
			}
			passes := match(t, "{k: "+c.pattern+"}", object).Outcome == result.Pass
			if passes != slices.Contains(c.accepts, found) {
				t.Errorf("%s on %s: passes = %t", c.pattern, object, passes)
			}
		}
	}
}

type outcomeCase struct{ name, pattern, object, want string }

func checkOutcomes(t *testing.T, cases []outcomeCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			verdict := match(t, c.pattern, c.object)
			if got := strings.TrimSpace(verdict.Outcome.String() + " " + verdict.Path()); got != c.want {
				t.Errorf("got %s (%s), want %s", got, verdict.Detail(), c.want)
			}
		})
	}
}

func TestStructure(t *testing.T) {
	checkOutcomes(t, []outcomeCase{
		{"missing map", `{a: {=(b): 1}}`, `{}`, "fail /a/"},
		{"missing list", `{a: [{b: 1}]}`, `{}`, "fail /a/"},
		{"empty list", `{a: [{b: 1}]}`, `{a: []}`, "pass"},
		{"empty pattern list", `{a: []}`, `{a: []}`, "fail /a/"},
		{"every item", `{a: [{b: 1}]}`, `{a: [{b: 1}, {b: 2}]}`, "fail /a/1/b/"},
		{"only the first element", `{a: [{b: 1}, {b: 2}]}`, `{a: [{b: 1}]}`, "pass"},
		{"lists of lists go by position", `{a: [[1], [2]]}`, `{a: [[1], [1]]}`, "fail /a/1/"},
		{"short list of lists", `{a: [[1], [2]]}`, `{a: [[1]]}`, "error"},
		{"a missing star blames its map", `{a: {b: "*"}}`, `{a: {}}`, "fail /a/"},
		{"plain keys in order", `{b: 1, a: 1}`, `{}`, "fail /a/"},
		{"anchored subtrees first, backwards", `{a: 1, b: {=(x): 1}, c: {=(x): 1}}`, `{}`, "fail /c/"},
	})
}

func TestAnchors(t *testing.T) {
	checkOutcomes(t, []outcomeCase{
		{"condition met", `{(a): 1, b: 1}`, `{a: 1}`, "fail /b/"},
		{"condition unmet", `{(a): 1, b: 1}`, `{a: 2}`, "skip"},
		{"condition absent", `{(a): 1, b: 1}`, `{}`, "skip"},
		{"condition outranks anchors", `{(a): 1, X(b): null, =(c): 1}`, `{b: 1}`, "skip"},
		{"equality absent", `{=(a): 1}`, `{}`, "pass"},
		{"equality present", `{=(a): 1}`, `{a: 2}`, "fail /a/"},
		{"negation", `{X(a): null}`, `{a: false}`, "fail /a/"},
		{"global absent", `{<(a): 1, b: 1}`, `{}`, "fail /b/"},
		{"global unmet", `{<(a): 1, b: 1}`, `{a: 2}`, "skip"},
		{"existence absent", `{^(a): [{b: 1}]}`, `{}`, "pass"},
		{"existence of each", `{^(a): [{b: 1}, {b: 2}]}`, `{a: [{b: 2}, {b: 1}]}`, "pass"},
		{"existence unmet", `{^(a): [{b: 1}, {b: 3}]}`, `{a: [{b: 2}, {b: 1}]}`, "fail /a/"},
		{"existence in no list", `{^(a): [{b: 1}]}`, `{a: 1}`, "fail /a/"},
		{"some items skipped", `{a: [{(b): 1, c: 1}]}`, `{a: [{b: 2}, {b: 1, c: 1}]}`, "pass"},
		{"all items skipped", `{a: [{(b): 1, c: 1}]}`, `{a: [{b: 2}]}`, "skip"},
		{"nested skip ends the map", `{a: {(b): 1}, c: 1}`, `{a: {b: 2}}`, "skip"},
		{"nested skip forgotten", `{=(a): {(b): 1}, =(d): 1, c: 1}`, `{a: {b: 2}}`, "fail /c/"},
		{"nested global not forgotten", `{=(a): {<(b): 1}, =(d): 1, c: 1}`, `{a: {b: 2}}`, "skip"},
		{"key never found", `{^(a): [{b: 1}], c: 1}`, `{}`, "error"},
		{"key found in another item", `{a: [{(b): 1, c: 1}]}`, `{a: [{}, {b: 1}]}`, "fail /a/1/c/"},
		{"negation is never an error", `{^(a): [{b: 1}], X(c): 1}`, `{c: 1}`, "fail /c/"},
		{"a value cannot pose as a skip", `{a: safe}`, `{a: conditional anchor mismatch}`, "fail /a/"},
	})
}

func TestKeyWildcardsDoNotDependOnOrder(t *testing.T) {
	const mixed, reversed = `{metadata: {labels: {a/x: ok, a/y: bad}}}`, `{metadata: {labels: {a/y: bad, a/x: ok}}}`
	for _, object := range []string{mixed, reversed} {
		checkOutcomes(t, []outcomeCase{
			{"every key must match", `{metadata: {labels: {a/*: ok}}}`, object, "fail /metadata/labels/a/y/"},
			{"under anchors too", `{=(metadata): {=(labels): {=(a/*): ok}}}`, object, "fail /metadata/labels/a/y/"},
			{"all do", `{metadata: {labels: {"a/?": "?*"}}}`, object, "pass"},
			{"one is needed", `{metadata: {labels: {b/*: "?*"}}}`, object, "fail /metadata/labels/b/*/"},
			{"negation", `{metadata: {labels: {X(*y): null}}}`, object, "fail /metadata/labels/a/y/"},
			{"one meets a condition", `{metadata: {labels: {(a/*): bad, b: c}}}`, object, "fail /metadata/labels/b/"},
			{"and a nested one", `{(metadata): {labels: {a/*: bad}}, b: c}`, object, "fail /b/"},
			{"none meets it", `{metadata: {labels: {(a/*): other, b: c}}}`, object, "skip"},
			{"only in labels and annotations", `{metadata: {lab*: "*"}}`, object, "fail /metadata/"},
		})
	}
}

func TestVariables(t *testing.T) {
	checkOutcomes(t, []outcomeCase{
		{"whole", `{a: "{{ limit }}", b: 1}`, `{a: 3, b: 2}`, "fail /b/"},
		{"in a term", `{a: "<{{ limit }}"}`, `{a: 3}`, "fail /a/"},
		{"with operators", `{a: "{{ choice }}"}`, `{a: "y"}`, "pass"},
		{"in an anchored key", `{"X({{ key }})": null}`, `{app: 1}`, "fail /app/"},
		{"a map with anchors goes first", `{a: 1, z: "{{ shape }}"}`, `{z: {a: 2}}`, "skip"},
		{"a list", `{^(a): "{{ shapes }}"}`, `{a: [{a: 2}, {a: 1}]}`, "pass"},
		{"beside a wildcard", `{metadata: {labels: {t*: "{{ team }}"}}}`, `{metadata: {labels: {team: red}}}`, "pass"},
		{"escaped", `{a: '\{{ team }}'}`, `{a: "{{ team }}"}`, "pass"},
		{"reference", `{a: {max: 2Gi, min: "$(<=./../max)"}}`, `{a: {max: 2Gi, min: 3Gi}}`, "fail /a/min/"},
	})
	unreached := compile(t, `{=(a): "{{ nobody }}"}`)
	if _, err := unreached.Match(newEnv(t), value.Map()); err == nil || len(unreached.Expressions()) != 1 {
		t.Errorf("a broken variable in a leaf that is never reached gave %v", err)
	}
}

func TestCompileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n  +(b): 1":                      `policy.yaml:2: the anchor "+(b)" belongs in a mutation`,
		"a:\n- =(b: 1":                       `policy.yaml:2: the anchor "=(b" lacks its closing bracket`,
		"(): 1":                              `policy.yaml:1: the anchor "()" names no field`,
		"x(a): 1":                            "capital X",
		"^(a): {b: 1}":                       "needs a list",
		"^(a): []":                           "needs a list",
		"metadata:\n  labels:\n    ok: true": "policy.yaml:3: labels and annotations are strings",
		"a: 1\nb: '{{ c[ }}'":                "policy.yaml:2",
	} {
		if _, err := pattern.Compile(parse(t, "policy.yaml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

const podPattern = `
metadata: {labels: {app: "?*"}, =(annotations): {=(profile/*): "runtime/* | none"}}
spec:
  X(hostNetwork): null
  containers:
  - (name): "!istio-*"
    image: "*.corp/* & !*:latest"
    =(securityContext): {=(privileged): "false", =(runAsUser): ">0"}
    =(ports): [{containerPort: 1024-65535}]
    resources: {limits: {memory: "<=1Gi", cpu: "<=500m"}}`

func pod(t testing.TB, containers int) *value.Value {
	t.Helper()
	var text strings.Builder
	text.WriteString("metadata: {labels: {app: till}, annotations: {profile/a: none}}\nspec:\n  containers:\n")
	for i := range containers {
		fmt.Fprintf(&text, "  - {name: c%d, image: 'r.corp/a:1', securityContext: {privileged: false, runAsUser: 1000},"+
			" ports: [{containerPort: 8080}], resources: {limits: {memory: 512Mi, cpu: 100m}}}\n", i)
	}
	return parse(t, "", text.String())
}

func TestPassingAllocatesNothing(t *testing.T) {
	compiled, object, env := compile(t, podPattern), pod(t, 3), newEnv(t)
	if allocations := testing.AllocsPerRun(10, func() {
		if verdict, err := compiled.Match(env, object); err != nil || verdict.Outcome != result.Pass {
			t.Fatal(verdict.Detail(), err)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestStepsGrowLinearly(t *testing.T) {
	const containers = 1000
	compiled, object, env := compile(t, podPattern), pod(t, containers), newEnv(t)
	for steps, enough := range map[int64]bool{containers: false, 50 * containers: true} {
		limits := budget.Default()
		limits.Steps = steps
		env.Budget = budget.New(t.Context(), limits)
		if _, err := compiled.Match(env, object); errors.Is(err, budget.ErrExceeded) == enough {
			t.Errorf("with %d steps: %v", steps, err)
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	for _, c := range []struct {
		name, pattern string
		containers    int
	}{
		{"pod", podPattern, 2},
		{"1000-containers", podPattern, 1000},
		{"variable", strings.Replace(podPattern, `"?*"`, `"!{{ team }}"`, 1), 2},
	} {
		b.Run(c.name, func(b *testing.B) {
			compiled, object, env := compile(b, c.pattern), pod(b, c.containers), newEnv(b)
			b.ReportAllocs()
			for b.Loop() {
				if verdict, err := compiled.Match(env, object); err != nil || verdict.Outcome != result.Pass {
					b.Fatal(verdict.Detail(), err)
				}
			}
		})
	}
}
