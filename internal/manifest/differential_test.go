package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/usher/usher/internal/value"
)

// outline shows all that two readers must agree on: order, kinds, content and positions.
func outline(v *value.Value) string {
	text := fmt.Sprintf("@%d:%d %s ", v.Position().Line, v.Position().Column, v.Kind())
	if v.Len() == 0 {
		return text + v.String()
	}
	var parts []string
	for _, item := range v.Items() {
		parts = append(parts, outline(item))
	}
	for _, field := range v.Fields() {
		parts = append(parts, fmt.Sprintf("%q %s", field.Key, outline(field.Value)))
	}
	return text + "(" + strings.Join(parts, ", ") + ")"
}

// agreeWithLibrary reports whether the fast reader took the text.
func agreeWithLibrary(t *testing.T, text string) bool {
	t.Helper()
	start := startOf("f")
	fast, _ := readFast(text, start, new(value.Builder))
	if fast == nil {
		return false
	}
	slow, err := readWithLibrary(text, start)
	if err != nil {
		t.Fatalf("%q: the fast reader gives %s, the library %v", text, fast, err)
	}
	if outline(fast) != outline(slow) {
		t.Fatalf("%q:\n   fast %s\nlibrary %s", text, outline(fast), outline(slow))
	}
	return true
}

// readLikeKubectl decodes a stream with apimachinery, as kubectl does.
func readLikeKubectl(text string) ([]*value.Value, error) {
	var documents []*value.Value
	for decoder := kubeyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw) == 0 {
			continue
		}
		document, err := value.ParseJSON(string(raw))
		if err == nil {
			documents, err = appendFlattened(documents, document)
		}
		if err != nil {
			return nil, err
		}
	}
}

// typed is sorted JSON in which 1 and 1.0 differ.
func typed(documents ...*value.Value) string {
	var mark func(string, *value.Value) *value.Value
	mark = func(_ string, v *value.Value) *value.Value {
		if v.Kind() == value.KindFloat {
			return value.String("float " + v.String())
		}
		return v.Rebuilt(mark)
	}
	return string(mark("", value.List(documents...)).AppendSortedJSON(nil))
}

var commonYAML = []string{
	"a: 1\nb:\n  c: [x, 'y', {z: \"w\"}]\n  d:\n  - e: f\n    g: h\n  -\n  - - i\n    - j # k\n",
	"# head\n\n  a: b c\n    d\n\n    e\n  f: ~\n# foot\n",
	"a: |\n  x\n\n   y\n\nb: >-\n  p\n  q\n\n  r\n    s\n  t\nc: |+2 # n\n    u\n\n",
	"- \"a\\tb\\u00e9 \\\n   \\ c\n\n  d\"\n- 'it''s \n  so'\n",
	"é: [ü, {ö: ä}, ß]\n\"k\" : v#w\n1: y\n0x1F: 0644\n1.50: 1_000\non: 1e3\n",
	"a: {\n  b: [1,\n2,], # c\n  \"d\":e, f: http://g:1/h\n}\n",
	"a: 1\nb: 2\na: 3\n",
	"just text",
}

// randomYAML joins fragments into lines, many of which make a valid document.
func randomYAML(random *rand.Rand) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var text strings.Builder
	for i := range 1 + random.IntN(5) {
		text.WriteString(pick("", "", "", " ", "  ", "  ", "    "))
		key := string(rune('a' + i))
		text.WriteString(pick("", "", key+": ", key+": ", key+":", "- ", "-", "- "+key+": ", "- - ", "'"+key+"': ", key+" : "))
		for range random.IntN(3) {
			text.WriteString(pick("x", "x", "y", "é", " ", " ", "1", "0", ".", "_", "e", "-", ":", "?", "#", " #c", "\t", ",", "~",
				"|", ">", "|-", ">+", "|1", "'", `"`, `"q"`, "'q'", `\`, `\n`, "[", "]", "{", "}", "[p, q]", "{p: q}", "{p: ", "[p,", "&r ", "*r", "<<: "))
		}
		text.WriteString(pick("\n", "\n", "\n", "\n", "\n\n"))
	}
	return strings.TrimSuffix(text.String(), pick("", "", "\n"))
}

func TestCommonYAMLTakesTheFastPath(t *testing.T) {
	for _, text := range commonYAML {
		if !agreeWithLibrary(t, text) {
			t.Errorf("%q was left to the library", text)
		}
	}
}

func TestRandomYAMLReadsAsInTheLibraries(t *testing.T) {
	const rounds = 30_000
	random := rand.New(rand.NewPCG(1, 2))
	fast := 0
	for range rounds {
		text := randomYAML(random)
		if agreeWithLibrary(t, text) {
			fast++
		}
		ours, err := Parse("f", []byte(text))
		if err != nil {
			continue
		}
		if theirs, err := readLikeKubectl(text); err == nil && typed(ours...) != typed(theirs...) {
			t.Fatalf("%q:\n   ours %s\nkubectl %s", text, typed(ours...), typed(theirs...))
		}
	}
	if fast < rounds/10 {
		t.Errorf("only %d of %d texts took the fast path", fast, rounds)
	}
}

func FuzzFastReader(f *testing.F) {
	for _, text := range commonYAML {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { agreeWithLibrary(t, text) })
}

// FuzzParse checks that nothing panics, and that whatever is read can be written and read back.
func FuzzParse(f *testing.F) {
	for _, text := range commonYAML {
		f.Add(text + "\n---\n" + text)
	}
	f.Add(`{"kind":"PodList","items":[{"a":1.5e30}]} {"b":"\ud83d\ude00"}`)
	f.Add("a: &a {b: !!binary aGk=}\nc: {<<: *a}\n...\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseOne("", text)
		documents, _ := Parse("f", []byte(text))
		for _, document := range documents {
			checkRoundTrip(t, document)
		}
	})
}

func checkRoundTrip(t *testing.T, v *value.Value) {
	t.Helper()
	text := string(AppendYAML(nil, v))
	if back, err := ParseOne("", text); err != nil || !value.Equal(v, back) {
		t.Fatalf("%s is written as %q, which reads as %s, %v", v, text, back, err)
	}
}
