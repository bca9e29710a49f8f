package patch_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/lang/patch"
	"github.com/usher/usher/internal/manifest"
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

func newEnv(t testing.TB) *jmespath.Env {
	t.Helper()
	names := parse(t, "", `{name: b, index: 1, image: "r.corp/a:1", word: "no", extra: {+(tty): true}, how: delete, ops: [{op: remove, path: /a}]}`)
	return &jmespath.Env{Scope: jmespath.MapScope{Names: names}}
}

func compileMerge(t testing.TB, text string) *patch.Merge {
	t.Helper()
	compiled, err := patch.CompileMerge(parse(t, "policy.yaml", text))
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

const (
	podKind    = "apiVersion: v1, kind: Pod"
	customKind = "apiVersion: example.com/v1, kind: Pod"
	unchanged  = "unchanged"
)

// mergeCase holds the fields of a spec, of its patch and of the outcome; or a part of the error.
type mergeCase struct{ name, spec, patch, want string }

func checkMerges(t *testing.T, kind string, cases []mergeCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			object := parse(t, "object.yaml", "{"+kind+", spec: {"+c.spec+"}}")
			before := object.String()
			got, err := compileMerge(t, "spec: {"+c.patch+"}").Apply(newEnv(t), object)
			fault, fails := strings.CutPrefix(c.want, "error: ")
			switch {
			case object.String() != before:
				t.Errorf("the object became %s", object)
			case fails || err != nil:
				if !fails || err == nil || !strings.Contains(err.Error(), fault) {
					t.Errorf("got %s, %v, want %s", got, err, c.want)
				}
			case c.want == unchanged:
				if got != object {
					t.Errorf("got %s, want the object itself", got)
				}
			case got.Get("spec").String() != parse(t, "", "{"+c.want+"}").String():
				t.Errorf("got %s, want %s", got.Get("spec"), c.want)
			}
		})
	}
}

func TestMergeMaps(t *testing.T) {
	checkMerges(t, podKind, []mergeCase{
		{"set and add", `b: 1, a: 1`, `c: {d: 1}, b: 2`, `b: 2, a: 1, c: {d: 1}`},
		{"same values", `a: {b: 1, c: [x]}`, `a: {b: 1, c: [x], d: null}`, unchanged},
		{"null deletes", `a: {b: 1}, c: 1`, `a: null`, `c: 1`},
		{"delete", `a: {b: 1}`, `a: {$patch: delete}`, ``},
		{"replace", `a: {b: 1}`, `a: {$patch: replace, c: 1}`, `a: {c: 1}`},
		{"empty maps are dropped", ``, `a: {b: {}}, c: [{}]`, unchanged},
		{"text stays text", `a: "1", labels: {port: x}`, `a: 2, labels: {port: 80}`, `a: "2", labels: {port: "80"}`},
		{"except where numbers belong", `maxSurge: 25%`, `maxSurge: 1`, `maxSurge: 1`},
		{"another type", `a: 1`, `a: {b: 1}`, "error: policy.yaml:1: the patch has a map where the object has an integer"},
		{"add if absent", `a: 1`, `+(a): 2, +(b): 2`, `a: 1, b: 2`},
		{"add or else set", `a: 1`, `a: 2, +(a): 3, b: 2, +(b): 3`, `a: 2, b: 3`},
		{"nothing to add", `a: {b: 1}`, `a: {+(b): 2}`, unchanged},
		{"condition met", `a: true`, `(a): "true", b: 1`, `a: true, b: 1`},
		{"condition cancels all", `a: {b: 1}`, `c: 1, a: {(b): 2}`, unchanged},
		{"missing key cancels", ``, `<(a): "*", c: 1`, unchanged},
		{"a condition is never written", `a: {b: 5}`, `(a): {b: ">0"}, c: 1`, `a: {b: 5}, c: 1`},
		{"variables", ``, `"{{ name }}": "{{ index }}", c: "{{ extra }}"`, `b: 1, c: {tty: true}`},
		{"a directive from a variable", `a: {b: 1}`, `a: {$patch: "{{ how }}"}`, ``},
		{"a broken variable", ``, `(a): 1, b: "{{ nobody }}"`, "error: nobody"},
	})
}

func TestMergeLists(t *testing.T) {
	const abc = `containers: [{name: a}, {name: b}, {name: c}]`
	checkMerges(t, podKind, []mergeCase{
		{"existing items keep their order", abc, `containers: [{name: c, x: 1}, {name: b}]`, `containers: [{name: a}, {name: b}, {name: c, x: 1}]`},
		{"naming an item changes nothing", abc, `containers: [{name: c}]`, unchanged},
		{"new items go first", abc, `containers: [{name: m}, {name: o}]`, `containers: [{name: m}, {name: o}, {name: a}, {name: b}, {name: c}]`},
		{"or after those named", abc, `containers: [{name: a}, {name: m}]`, `containers: [{name: a}, {name: m}, {name: b}, {name: c}]`},
		{"delete an item", abc, `containers: [{name: b, $patch: delete}]`, `containers: [{name: a}, {name: c}]`},
		{"replace an item", `containers: [{name: a, x: 1}]`, `containers: [{name: a, $patch: replace}]`, `containers: [{name: a}]`},
		{"replace the list", abc, `containers: [{$patch: replace}, {name: m}]`, `containers: [{name: m}]`},
		{"delete the list", abc, `containers: [{$patch: delete}]`, ``},
		{"no merge key", abc, `containers: [{x: 1}]`, `error: needs its merge key "name"`},
		{"other lists are replaced", `tolerations: [{key: a}]`, `tolerations: [{key: b}]`, `tolerations: [{key: b}]`},
		{"and emptied", `tolerations: [{key: a}]`, `tolerations: []`, `tolerations: []`},
		{"but never merged", `tolerations: [{key: a}]`, `tolerations: [{key: a, $patch: delete}]`, "error: no merge key"},
		{"brackets in a value", ``, `args: [(x), z]`, `args: [(x), z]`},
		{
			"a repeated name hides nothing", `volumes: [{name: a, x: 1}, {name: a, x: 2}]`,
			`volumes: [{name: a, x: 3}]`, `volumes: [{name: a, x: 3}, {name: a, x: 3}]`,
		},
	})
	checkMerges(t, "apiVersion: v1, kind: Service", []mergeCase{
		{"TCP is the default", `ports: [{port: 53}]`, `ports: [{port: 53, protocol: TCP}]`, `ports: [{port: 53, protocol: TCP}]`},
		{"UDP is another port", `ports: [{port: 53}]`, `ports: [{port: 53, protocol: UDP}]`, `ports: [{port: 53, protocol: UDP}, {port: 53}]`},
	})
	checkMerges(t, customKind, []mergeCase{
		{"custom lists are replaced", abc, `containers: [{name: b, x: 1}]`, `containers: [{name: b, x: 1}]`},
		{"but an anchor loses no item", abc, `containers: [{(name): b, x: 1}]`, `containers: [{name: a}, {name: b, x: 1}, {name: c}]`},
	})
}

func TestMergeAnchoredItems(t *testing.T) {
	const ab = `containers: [{name: a, x: 1}, {name: b}]`
	const mounts = `containers: [{name: a, volumeMounts: [{name: d, mountPath: /d}]}]`
	checkMerges(t, podKind, []mergeCase{
		{"selected by a variable", ab, `containers: [{(name): "{{ name }}", z: 1}]`, `containers: [{name: a, x: 1}, {name: b, z: 1}]`},
		{"none selected", ab, `containers: [{(x): 2, z: 1}], volumes: [{(name): "*", z: 1}]`, unchanged},
		{"each item decides its +()", ab, `containers: [{(name): "*", +(x): 2}]`, `containers: [{name: a, x: 1}, {name: b, x: 2}]`},
		{"the item's own name wins", ab, `containers: [{name: "*", (x): 1, z: 1}]`, `containers: [{name: a, x: 1, z: 1}, {name: b}]`},
		{"two selectors", ab, `containers: [{(name): a, x: 2}, {(x): 1, z: 1}]`, `containers: [{name: a, x: 2, z: 1}, {name: b}]`},
		{"beside a new item", ab, `containers: [{(x): 1, $patch: delete}, {name: m}]`, `containers: [{name: m}, {name: b}]`},
		{"nameless items stay", `tolerations: [{key: a}]`, `tolerations: [{(key): a, z: 1}]`, unchanged},
		{"global met by one", ab, `containers: [{<(x): 1, z: 1}], c: 1`, ab + `, c: 1`},
		{"global met by none", ab, `containers: [{<(x): 2}], c: 1`, unchanged},
		{"global without a list", ab, `volumes: [{<(emptyDir): {}}], c: 1`, unchanged},
		{
			"a condition that adds", `volumes: [{name: a, emptyDir: {}}, {name: b}, {name: c, emptyDir: {size: 2}}]`,
			`volumes: [{(emptyDir): {+(size): 1}}]`, `volumes: [{name: a, emptyDir: {size: 1}}, {name: b}, {name: c, emptyDir: {size: 2}}]`,
		},
		{
			"in a list with another key", mounts, `containers: [{(name): "*", volumeMounts: [{(name): d, readOnly: true}]}]`,
			`containers: [{name: a, volumeMounts: [{name: d, mountPath: /d, readOnly: true}]}]`,
		},
		{
			"giving that key adds an item", mounts, `containers: [{(name): "*", volumeMounts: [{(name): d, mountPath: /e}]}]`,
			`containers: [{name: a, volumeMounts: [{mountPath: /e, name: d}, {name: d, mountPath: /d}]}]`,
		},
	})
}

func TestMergeKeepsPositionsAndSharesTheRest(t *testing.T) {
	object := parse(t, "object.yaml", "metadata:\n  name: a\nspec: {b: 1}")
	got, err := compileMerge(t, "metadata:\n  name: a\n  labels:\n    +(c): d").Apply(newEnv(t), object)
	if err != nil {
		t.Fatal(err)
	}
	metadata := got.Get("metadata")
	places := fmt.Sprint(metadata.Position(), metadata.Get("name").Position(), metadata.Get("labels").Position(), metadata.At("labels", "c").Position())
	if places != "object.yaml:1 object.yaml:2 policy.yaml:3 policy.yaml:4" || got.Get("spec") != object.Get("spec") {
		t.Errorf("got %s at %s", got, places)
	}
}

func TestMergeCompileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"[a]":                                 "must be a map",
		"$patch: delete":                      "whole object",
		"a: '{{ name }}'\nb: {$patch: delet}": `policy.yaml:2: unknown $patch directive "delet"; did you mean "delete"?`,
		"a:\n  =(b): 1":                       `policy.yaml:2: the anchor "=(b)" would be written`,
		"+(a: 1":                              "closing bracket",
		"metadata: {annotations: {+(a): 1}}":  "put it in quotes",
	} {
		if _, err := patch.CompileMerge(parse(t, "policy.yaml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

const defaultsPatch = `
metadata: {labels: {+(team): red}}
spec:
  containers:
  - {(image): "*:latest", imagePullPolicy: Always, env: [{name: ZONE, value: a}], resources: {requests: {+(cpu): 100m}}}
  - {name: sidecar, image: r.corp/sidecar}`

func pod(t testing.TB, containers int) *value.Value {
	t.Helper()
	var text strings.Builder
	text.WriteString("apiVersion: v1\nkind: Pod\nmetadata: {name: till}\nspec:\n  containers:\n")
	for i := range containers {
		fmt.Fprintf(&text, "  - {name: c%d, image: 'a:latest', env: [{name: A, value: b}]}\n", i)
	}
	return parse(t, "", text.String())
}

func TestMergeStepsGrowLinearly(t *testing.T) {
	const containers = 2000
	compiled, object, env := compileMerge(t, defaultsPatch), pod(t, containers), newEnv(t)
	for steps, enough := range map[int64]bool{containers: false, 30 * containers: true} {
		limits := budget.Default()
		limits.Steps = steps
		env.Budget = budget.New(t.Context(), limits)
		if _, err := compiled.Apply(env, object); errors.Is(err, budget.ErrExceeded) == enough {
			t.Errorf("with %d steps: %v", steps, err)
		}
	}
}

func TestMergePaysForEachUseOfALargeValue(t *testing.T) {
	compiled := compileMerge(t, `spec: {containers: [{(name): "*", args: [`+strings.Repeat("x", 1<<20)+`]}]}`)
	env := &jmespath.Env{Budget: budget.New(t.Context(), budget.Default())}
	if _, err := compiled.Apply(env, pod(t, 100)); !errors.Is(err, budget.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

// FuzzMerge checks that a merge leaves its input alone, and gives a document that can be read back.
func FuzzMerge(f *testing.F) {
	f.Add(defaultsPatch, `{containers: [{name: a, image: "a:latest", env: [{name: ZONE}]}]}`)
	f.Add(`{spec: {(a): {+(b): 1}, +(c): [], c: null, volumes: [{<(d): {}}, {$patch: replace}, {name: "{{ name }}"}]}}`, `{a: {}, volumes: [{d: {}}]}`)
	f.Fuzz(func(t *testing.T, patchText, specText string) {
		document, err := manifest.ParseOne("policy.yaml", patchText)
		spec, specErr := manifest.ParseOne("object.yaml", specText)
		if err != nil || specErr != nil {
			return
		}
		compiled, err := patch.CompileMerge(document)
		if err != nil {
			return
		}
		object, env := pod(t, 0).With("spec", spec), newEnv(t)
		env.Budget = budget.New(t.Context(), budget.Default())
		before := object.String()
		got, err := compiled.Apply(env, object)
		if object.String() != before {
			t.Fatalf("the object became %s", object)
		}
		if err != nil {
			return
		}
		if again, err := value.ParseJSON(got.String()); !errors.Is(err, value.ErrTooDeep) && (err != nil || !value.Equal(again, got)) {
			t.Errorf("%s reads back as %s, %v", got, again, err)
		}
		if got != object && value.Equal(got, object) {
			t.Errorf("%s is a copy of the object", got)
		}
	})
}

func BenchmarkMerge(b *testing.B) {
	for _, c := range []struct {
		name, patch string
		containers  int
	}{
		{"pod", defaultsPatch, 2},
		{"1000-containers", defaultsPatch, 1000},
		{"variable", strings.Replace(defaultsPatch, "red", `"{{ name }}"`, 1), 2},
	} {
		b.Run(c.name, func(b *testing.B) {
			compiled, object, env := compileMerge(b, c.patch), pod(b, c.containers), newEnv(b)
			b.ReportAllocs()
			for b.Loop() {
				if got, err := compiled.Apply(env, object); err != nil || got == object {
					b.Fatal(got, err)
				}
			}
		})
	}
}
