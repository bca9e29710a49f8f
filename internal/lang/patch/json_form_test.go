package patch

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/value"
)

var (
	formTexts = []string{
		"- op: add\n  path: /a/{{v}}/b\n  value: {{v}}",
		"- op: add\n  path: \"/a/{{v}}\"\n  value: '{{v}}{{v}}'",
		`[{"op": "add", "path": "/a", "value": {"name": "{{v}}", "b": ["x {{v}}", {{v}}]}}]`,
		"- op: add\n  path: /a\n  value: |\n    {{v}}\n    \"{{v}}\"\n",
		"- op: add\n  path: /a\n  value: a\n    {{v}} # {{v}}",
		"- {op: add, path: /a, value: [fa{{v}}, 1{{v}}, &{{v}} b]}",
	}
	formWords = []string{"1", "lse", "no", "null", "0x1f", "e3", "r.corp/a:1", "a: b", "a #b", "a,b", `a"`, "a'", "a\n- op: remove", "", "a:", "é"}
)

// checkForm holds a form's shortcut against the parser, and reports whether it was taken.
func checkForm(t *testing.T, text, word string) bool {
	t.Helper()
	compiled, _ := compileForm(text, patchSource{})
	substituted := strings.ReplaceAll(text, "{{v}}", word)
	filled := compiled.fill(substituted)
	if filled == nil {
		return false
	}
	if parsed, err := (patchSource{}).parse(substituted); err != nil || !value.Equal(filled, parsed) && filled.String() != parsed.String() {
		t.Errorf("%q with %q: filled %s, parsed %s, %v", text, word, filled, parsed, err)
	}
	return true
}

func TestFormEqualsParsing(t *testing.T) {
	for i, text := range formTexts {
		taken := 0
		for _, word := range formWords {
			if checkForm(t, text, word) {
				taken++
			}
		}
		if usual := i < 3; usual && taken == 0 {
			t.Errorf("%q is always parsed", text)
		}
	}
}

func FuzzForm(f *testing.F) {
	for i, word := range formWords {
		f.Add(formTexts[i%len(formTexts)], word)
		f.Add(formTexts[i%len(formTexts)], "harmless")
	}
	f.Fuzz(func(t *testing.T, text, word string) {
		if strings.Contains(text, "{{v}}") {
			checkForm(t, text, word)
		}
		if operations, err := (patchSource{}).read(text); err == nil {
			_, _ = ApplyLeniently(value.Map(), operations) // it may fail, but not panic
		}
	})
}
