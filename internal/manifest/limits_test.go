package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/value"
)

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestLimits(t *testing.T) {
	laughs := "a0: &a0 [x]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	huge, many := strings.Repeat("x", mostBytes), strings.Repeat("1,", value.MostNodes)
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"deepest flow":       {nested(256), nil},
		"deepest block":      {strings.Repeat("- ", 256) + "x", nil},
		"deepest tagged":     {"!!seq " + nested(256), nil},
		"deepest JSON":       {`{"a":` + nested(255) + "}", nil},
		"deep flow":          {nested(257), value.ErrTooDeep},
		"deep block":         {strings.Repeat("- ", 257) + "x", value.ErrTooDeep},
		"deep tagged":        {"!!seq " + nested(257), value.ErrTooDeep},
		"very deep tagged":   {"!!seq " + nested(20_000), value.ErrTooDeep},
		"deep JSON":          {`{"a":` + nested(256) + "}", value.ErrTooDeep},
		"deep by alias":      {"a: &a " + nested(255) + "\nb: [*a]", value.ErrTooDeep},
		"largest":            {"a: " + huge[4:] + "\n---\nb: 1", nil},
		"large":              {"a: " + huge[3:] + "\n", errTooLarge},
		"large JSON":         {`{"a":"` + huge + `"}`, errTooLarge},
		"large by alias":     {"a: &a " + huge[:1<<16] + "\nb: [" + strings.Repeat("*a,", 256) + "]", errAliasedBytes},
		"most nodes":         {"[" + many[2:] + "]", nil},
		"many nodes":         {"[" + many + "]", value.ErrTooManyNodes},
		"many nodes, tagged": {"!!seq [" + many + "]", value.ErrTooManyNodes},
		"many nodes, JSON":   {`{"a":[` + many + "1]}", value.ErrTooManyNodes},
		"laughs":             {laughs, errAliasedNodes},
	} {
		_, err := Parse("f", []byte(c.text))
		if !errors.Is(err, c.want) || err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("%s: got %.200v, want %v", name, err, c.want)
		}
	}
}

func TestListsHaveNoLimit(t *testing.T) {
	const count = 1100
	filler := strings.Repeat("x", mostBytes/1000)
	yamlItems := strings.Repeat("- kind: Pod\n  text: |\n    - "+filler+"\n# note\n\n", count)
	jsonItems := strings.Repeat(`{"kind":"Pod","text":"`+filler+"\"},\n", count-1) + `{"kind":"Pod"}`
	untyped := strings.ReplaceAll(jsonItems, "kind", "name")
	for name, c := range map[string]struct {
		text     string
		lastLine int // of the last item; 0 when the text is refused
	}{
		"kubectl's YAML":   {"apiVersion: v1\nitems:\n" + yamlItems + "kind: List\nmetadata: {}\n---\nkind: Next", 5*count - 2},
		"indented, CRLF":   {strings.ReplaceAll("kind: List\nitems: # all\n  "+strings.ReplaceAll(yamlItems, "\n", "\n  ")+"\n---\nkind: Next", "\n", "\r\n"), 5*count - 2},
		"many nodes":       {"items:\n" + strings.Repeat("- kind: Pod\n  a: ["+strings.Repeat("1,", 1000)+"]\n", count) + "kind: List\n---\nkind: Next", 2 * count},
		"kubectl's JSON":   {`{"apiVersion":"v1","items":[` + jsonItems + `],"kind":"List","n":12} {"kind":"Next"}`, count},
		"typed JSON":       {`{"kind":"PodList","apiVersion":"v1","items":[` + untyped + `]} {"kind":"Next"}`, count},
		"one untyped item": {`{"apiVersion":"v1","items":[` + strings.TrimSuffix(jsonItems, `"kind":"Pod"}`) + `}],"kind":"PodList"} {"kind":"Next"}`, count},
		"no List":          {"items:\n" + yamlItems + "kind: Pod", 0},
		"no kind":          {`{"items":[` + jsonItems + `]}`, 0},
		"items twice":      {"items:\n" + yamlItems + "kind: List\nitems: [{}]", 0},
		"all items wait":   {`{"items":[` + untyped + `],"kind":"PodList"}`, 0},
	} {
		documents, err := Parse("f", []byte(c.text))
		if c.lastLine == 0 {
			if !errors.Is(err, errTooLarge) {
				t.Errorf("%s: got %v, want the size limit", name, err)
			}
			continue
		}
		if err != nil || len(documents) != count+1 {
			t.Fatalf("%s: got %d documents, %v", name, len(documents), err)
		}
		if last := documents[count-1]; last.Get("kind").Text() != "Pod" || last.Position().Line != c.lastLine {
			t.Errorf("%s: the last item is a %s at %s, want line %d", name, last.Get("kind"), last.Position(), c.lastLine)
		}
	}
	for _, broken := range []string{
		`{"kind":"List","items":[` + jsonItems, `{"kind":"List","items":[` + jsonItems + ",]}", "items:\n" + yamlItems + "- 'open\nkind: List",
	} {
		if _, err := Parse("f", []byte(broken)); err == nil || !strings.Contains(err.Error(), "invalid") {
			t.Errorf("a List that ends in %q: got %v", broken[len(broken)-20:], err)
		}
	}
}
