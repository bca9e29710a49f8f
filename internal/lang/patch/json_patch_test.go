package patch_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/lang/patch"
	"github.com/usher/usher/internal/value"
)

func compileJSONPatch(t testing.TB, text string) (*patch.JSONPatch, error) {
	t.Helper()
	policy := parse(t, "policy.yaml", "name: rule\npatch: |-\n  "+strings.ReplaceAll(text, "\n", "\n  "))
	return patch.CompileJSONPatch(policy.Get("patch"))
}

func TestJSONPatch(t *testing.T) {
	for text, want := range map[string]string{
		`[{"op": "add", "path": "/b/c", "value": {"d": {"e": 1}}}]`: `{"a":[1,2],"b":{"c":{"d":{"e":1}}}}`,
		"- op: replace\n  path: /a/{{ index }}\n  value: x":         `{"a":[1,"x"]}`,
		"- {op: add, path: /b, value: '{{ index }}'}":               `{"a":[1,2],"b":"1"}`,
		"- op: add\n  path: /b\n  value: {{ index }}":               `{"a":[1,2],"b":1}`,
		"- op: add\n  path: /b\n  value: {{ word }}":                `{"a":[1,2],"b":false}`,
		"- op: add\n  path: /b\n  value: {{ image }}":               `{"a":[1,2],"b":"r.corp/a:1"}`,
		"- op: add\n  path: /b\n  value: {{ extra }}":               `{"a":[1,2],"b":{"+(tty)":true}}`,
		"- op: add\n  path: /b\n  value:\n    {{ name }}: $(HOME)":  `{"a":[1,2],"b":{"b":"$(HOME)"}}`,
		"- op: add\n  path: /b\n  value: '\\{{ name }}'":            `{"a":[1,2],"b":"{{ name }}"}`,
		"{{ ops }}":                        `{}`,
		"- {{ ops[0] }}":                   `{}`,
		"- {op: remove, path: /b}":         `{"a":[1,2]}`,
		"- {op: replace, path: /b, value}": `replace "/b": no such path: there is no field "b"`,
		"- {op: add, path: '', value: 1}":  "the patch turns the object into an integer",
		"- op: {{ how }}\n  path: /a":      `policy.yaml:3: unknown operation "delete"; use one of add, remove, replace, move, copy, test`,
	} {
		compiled, err := compileJSONPatch(t, text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		patched, err := compiled.Apply(newEnv(t), parse(t, "", `{a: [1, 2]}`))
		got := patched.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestJSONPatchCompileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"op: add":                                  "must be a list of operations",
		"- path: /a\n  op: ad":                     `policy.yaml:4: unknown operation "ad"; did you mean "add"?`,
		"- path: /{{ name }}\n  op: ad":            `policy.yaml:4: unknown operation "ad"`,
		"- op: add\n  path: /a\n  vaule: 1":        `policy.yaml:3: the operation lacks "value"; is "vaule" a misspelling?`,
		"- op: move\n  path: /a":                   `lacks "from"`,
		"- op: remove\n  path: spec/a":             `policy.yaml:4: "path" must start with /`,
		"- op: add\n  path: /a\n  value: a: b":     "policy.yaml:5: invalid JSON Patch",
		"- op: remove\n  path: '/{{ name }}\n  b:": "invalid JSON Patch",
		"- op: remove\n  path: /{{ a[ }}":          "invalid JMESPath",
	} {
		if _, err := compileJSONPatch(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := patch.CompileJSONPatch(value.List()); err == nil {
		t.Error("a list was taken for a text")
	}
}

func BenchmarkJSONPatch(b *testing.B) {
	const text = "- op: replace\n  path: /spec/containers/{{ index }}/image\n  value: \"{{ image }}\""
	for name, text := range map[string]string{
		"constant": strings.NewReplacer("{{ index }}", "1", "{{ image }}", "b").Replace(text),
		"variable": text,
		"parsed":   strings.Replace(text, `"{{ image }}"`, "{{ extra }}", 1),
	} {
		b.Run(name, func(b *testing.B) {
			compiled, err := compileJSONPatch(b, text)
			object, env := pod(b, 2), newEnv(b)
			b.ReportAllocs()
			for err == nil && b.Loop() {
				_, err = compiled.Apply(env, object)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
