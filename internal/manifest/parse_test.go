package manifest

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

func mustParse(t testing.TB, text string) []*value.Value {
	t.Helper()
	documents, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatalf("%.200q: %v", text, err)
	}
	return documents
}

func TestParseAgreesWithKubectl(t *testing.T) {
	for _, text := range []string{
		"", "# only a comment", "---\n---\n# c\n---\nnull\n--- # d\na: 1\n---#e\nb: 2\n...\n---\nc: 3",
		"a: [yes, No, on, OFF, y, N, yEs, ~, Null, '', nil]",
		"a: [0644, 0o17, 0x1F, 0b11, -0b11, 0b-1, 089, 1_000, +1, -0, 1__, _1, 0x, 1:30, 100Mi, 1.2.3]",
		"a: [1.0, 1e3, 1.5, .5, 5., -.5e-3, 1e21, 1e18, 1e999, ._5, .5_5, 1_0.5, -0.0, ., 1e, 0x1p2, .infinity]",
		"a: [9223372036854775807, 9223372036854775808, -9223372036854775809, 18446744073709551616, 0xFFFFFFFFFFFFFFFF]",
		"a: 2024-01-02\nb: 2024-01-02T03:04:05Z\nc: !!timestamp 2024-01-02",
		"1: a\n0x10: b\n1.50: c\nyes: d\nn: e\n2024-01-02: f\n.inf: g\n3.14159265358979: h",
		"a: [!!str 1, !!int '2', !!float 3, !!bool 'yes', !!null '', !!binary aGk=, !!binary /w==, !own 4, !!set {a}]",
		"base: &b {x: 1, z: 1}\nother: &o {x: 2, w: 2}\nc: {z: 0, <<: [*b, *o], w: 3}\nd: *b\n'<<': 1\ne: <<",
		"&k key: &v text\nb: *k\n*v : 1\nc: {<<: {d: 1}}",
		"a: 1\nb: {c: 1}\na: 2\nb: {d: 2}", `{"a":1,"a":2}`,
		"? explicit\n: key\ntab:\tafter", "a: |\n  no final newline", "a: |\r\n  x\r\n  y\r\nb: 'p\r\n  q'\r\n", "a: 1\rb: 2\r",
		`{"a":1.0,"b":"\/\ud83d\ude00"}{"c":1e3}` + "\n\t" + `{"d":null}`,
		"{\"a\": 1}\n---\n{\"b\": 1.0}\n---\nc: 1", "{a: 1}", `{"a": 1,}`, "{\"a\": 1} # note\n", "[1, 2]",
	} {
		want, err := readLikeKubectl(text)
		if err != nil {
			t.Fatalf("%q: kubectl: %v", text, err)
		}
		if got := mustParse(t, text); typed(got...) != typed(want...) {
			t.Errorf("%q:\n got %s\nwant %s", text, typed(got...), typed(want...))
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"a: null\nb:":                         `[{"a":null,"b":null}]`,
		"a: 1\n...\nb: 2":                     `[{"a":1},{"b":2}]`,
		"--- {a: 1}\n--- {b: 2}":              `[{"a":1},{"b":2}]`,
		"\ufeffa: 1\n\ufeff---\nb: 2":         `[{"a":1},{"b":2}]`,
		"a: 1\n---\n\ufeffb: 2":               `[{"a":1},{"b":2}]`,
		"\ufeff{\"a\":1}\n\ufeff{\"b\":\"\"}": `[{"a":1},{"b":""}]`,

		"kind: List\nitems:": `[]`,
		"kind: List\nitems: [{a: 1}, {kind: List, items: [{b: 2}]}]":   `[{"a":1},{"b":2}]`,
		"apiVersion: v1\nkind: PodList\nitems: [{a: 1}, {kind: Node}]": `[{"apiVersion":"v1","kind":"Pod","a":1},{"kind":"Node"}]`,
		"kind: AllowList\nspec: {}":                                    `[{"kind":"AllowList","spec":{}}]`,
		"kind: AllowList\nitems: [a]":                                  `[{"kind":"AllowList","items":["a"]}]`,
		"kind: Secret\nitems: [{kind: Pod}]":                           `[{"kind":"Secret","items":[{"kind":"Pod"}]},{"kind":"Pod"}]`,
		"items: [{a: 1}]":                                              `[{"items":[{"a":1}]}]`,
	} {
		if got := value.List(mustParse(t, text)...).String(); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestEncodingsGiveTheSameValuesAndPositions(t *testing.T) {
	for _, clean := range []string{"a: é\n---\nb: |\n  😀\nc: [1]\n", "{\n \"a\": \"é\"\n}\n{\"b\": [1]}\n"} {
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
		for _, saved := range []string{little, big, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n")} {
			if got, want := outline(value.List(mustParse(t, saved)...)), outline(value.List(mustParse(t, clean)...)); got != want {
				t.Errorf("%q:\n got %s\nwant %s", saved, got, want)
			}
		}
	}
}

func TestPositions(t *testing.T) {
	for _, c := range []struct {
		text         string
		path         diag.Path
		line, column int
	}{
		{"a: 1\n---\n# c\nb:\n  c:\n    text", diag.PathOf("b", "c"), 5, 3},
		{"b:\n- x\n-   y: 1", diag.PathOf("b").Index(1), 3, 5},
		{"---\na: &x {k: 1}\nb:\n- *x", diag.PathOf("b").Index(0), 4, 3},
		{"---\na: &x {k: 1}\nb: *x", diag.PathOf("b", "k"), 2, 8},
		{"{}\n\n{} {\"é\": 1, \"b\":\n 2}", diag.PathOf("b"), 3, 13},
		{"kind: List\nitems:\n- a: 1\n- a: 2\n  b: 3", diag.PathOf("b"), 5, 3},
	} {
		documents := mustParse(t, c.text)
		if at := documents[len(documents)-1].Follow(c.path).Position(); at.File() != "f" || at.Line != c.line || at.Column != c.column {
			t.Errorf("%q: %s is at %s:%d, want %d:%d", c.text, c.path, at, at.Column, c.line, c.column)
		}
	}
}

func TestMistakesHaveTheirLineAndAHint(t *testing.T) {
	for _, c := range []struct{ text, place, says string }{
		{"a: 1\n---\nb:\n  c: 1\n\td: 2", "f:5", "spaces, not tabs"},
		{"a:\n\tb: 1", "f:2", "spaces, not tabs"},
		{"a:\n  b:\n    c: 1\n    d: 2\n    e: [3]\n   f: 4", "f:6", "indentation"},
		{"  a: 1\nb: 2", "f:2", "indentation"},
		{"a: 1\nb: c: d", "f:2", `holds ": "`},
		{"a: 1\nb:2\n\nc: 3", "f:2", "a colon and a space"},
		{"a: 1\nb: {{ .Values.b }}", "f:2", "Helm"},
		{"a: 1\nb: {{ .Values.b }}-x", "f:2", "Helm"},
		{"{{- if .Values.on }}\na: 1\n{{- end }}", "f:1", "Helm"},
		{"a: 1\n{{- if .Values.on }}\nb: 1", "f:2", "Helm"},
		{"a: 1\nb: 'open\nc: 2\nd: 3", "f:2", "close the quote"},
		{"a: 1\nb: [1, 2\nc: 2\nd: 3", "f:3", "opens on line 2"},
		{"a: 1\nb: 2\nc: *none", "f:3", "unknown anchor"},
		{"a: 1\nb: \"C:\\dir\"", "f:2", "backslash"},
		{"a: 1\nb: caf\xe9\nc: 1", "f:2", "UTF-8"},
		{"a: 1\nb: 2\nc: \x1b", "f:3", "control characters"},
		{"a: 1\n<<<<<<< HEAD\nb: 2", "f:2", "merge conflict"},
		{"a:\u00a01\nb: 2", "f:2", "no-break spaces"},
		{"```yaml\na: 1\n```", "f:1", "Markdown"},
		{"// note\n{\"a\": 1}", "f:2", "no comments"},
		{"%YAML 1.1\n---\na: 1", "f:1", "directive"},
		{"a: 1\nb: .inf", "f:2", "JSON cannot hold"},
		{"a: 1\n~: 1", "f:2", "null cannot be a key"},
		{"a: 1\nb: !!int x", "f:2", "not an integer"},
		{"a: &a\n  b: *a", "f:2", "contains itself"},
		{"a: 1\n<<: 2", "f:2", "merges maps"},
		{"a: 1\r---\rb: 2", "f:2", "LF or CRLF"},
		{"{}\n{\n\"a\": 1\n\"b\": 2}", "f:4", `invalid JSON: expected ',' or '}'`},
		{"{\"a\":\n[1,", "f:2", "unexpected EOF"},
		{"kind: List\nitems:\n- {}\n- text", "f:4", "must be an object"},
		{"kind: List\nitem: []", "f:1", "under items"},
	} {
		_, err := Parse("f", []byte(c.text))
		if faults := diag.Errors(err); len(faults) != 1 || faults[0].Position.String() != c.place || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q: got %v, want %s and %q", c.text, err, c.place, c.says)
		}
	}
}

func TestParseOne(t *testing.T) {
	for text, want := range map[string]string{
		"": "null", "7": "7", "text": `"text"`, `"\/"`: `"/"`, "---\n- a\n---\n": `["a"]`, "[a]": `["a"]`, `"a": 1`: `{"a":1}`,
		"a: |\n  x": `{"a":"x"}`, "kind: List\nitems: []": `{"kind":"List","items":[]}`,
	} {
		if got, err := ParseOne("", text); err != nil || got.String() != want || got.Position() != (diag.Position{}) {
			t.Errorf("%q: got %s at %v, %v; want %s", text, got, got.Position(), err, want)
		}
	}
	for text, says := range map[string]string{
		"a: 1\n---\nb: 2": "a second", "{} {}": "invalid YAML", "a: 1\nb: c: d": "at line 2", `[{"a" 1]`: "invalid JSON",
	} {
		if _, err := ParseOne("", text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", text, err, says)
		}
	}
}
