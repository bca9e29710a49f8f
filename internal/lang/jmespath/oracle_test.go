package jmespath

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	oracle "github.com/jmespath-community/go-jmespath"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/value"
)

// inventor writes random documents and expressions in what the two dialects share. It leaves out
// slices of strings, selections from null, the order of a map's keys, and ordered strings.
type inventor struct{ *rand.Rand }

func (g inventor) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g inventor) document(depth int) string {
	switch shape := g.IntN(5); {
	case depth == 0 || shape == 0:
		return g.oneOf(`null`, `true`, `false`, `0`, `1`, `2`, `-1.5`, `""`, `"x"`, `"xy"`, `[]`, `{}`, `[3,1,2]`, `["y","x"]`)
	case shape < 3:
		return fmt.Sprintf(`[%s,%s,%s]`, g.document(depth-1), g.document(depth-1), g.document(depth-1))
	default:
		return fmt.Sprintf(`{"a":%s,"b":%s}`, g.document(depth-1), g.document(depth-1))
	}
}

func (g inventor) expression(depth int) string {
	if depth == 0 {
		return g.oneOf("a", "b", "a", "b", `"a"`, "a.b", "b.a", "@", "`1`", "'x'", "`[1,[2]]`")
	}
	form := g.oneOf(
		"_.a", "_.b", "_[0]", "_[-1]", "_[*]", "_[*].a", "_[*][0]", "_[]", "_[].b", "_[?_]", "_[?_].a", "(_)",
		"to_array(_)[1:]", "to_array(_)[::-1]", "to_array(_)[-3:2:2]", "to_array(_)[5:0:-2].a",
		"_ | _", "_ || _", "_ && _", "!(_)", "_ == _", "_ != _", "(to_number(_) < `1`)", "(to_number(_) >= `1`)",
		"(not_null(@, 'x') | [_, _])", "(not_null(@, 'x') | {a: _, b: _})",
		"length(_)", "type(_)", "not_null(_, _)", "contains(_, 'x')", "sort(_)", "sort(keys(_))", "max(_)", "min(_)",
		"reverse(_)", "map(&_, _)", "to_string(_)", "abs(_)", "ceil(_)", "floor(_)", "join('-', _)",
		"starts_with(_, 'x')", "ends_with(_, 'y')", "merge(`{\"c\":1}`, `{\"a\":2}`).c",
	)
	for range strings.Count(form, "_") {
		for i := range len(form) {
			if form[i] == '_' && (i == 0 || !isNameByte(form[i-1])) {
				form = form[:i] + g.expression(g.IntN(depth)) + form[i+1:]
				break
			}
		}
	}
	return form
}

// agreeWithLibrary tries one invented expression, and reports whether its answer was a telling one.
func agreeWithLibrary(t *testing.T, g inventor) bool {
	t.Helper()
	text, source := g.expression(1+g.IntN(4)), fmt.Sprintf(`{"a":%s,"b":%s}`, g.document(3), g.document(3))
	var native any
	document, err := value.ParseJSON(source)
	if err != nil || json.Unmarshal([]byte(source), &native) != nil {
		t.Fatalf("invalid document %s", source)
	}
	found, err := compile(t, text).Search(&Env{}, document)
	if isMissingKey(err) {
		found, err = value.Null(), nil
	}
	answer, oracleErr := oracle.Search(text, native)
	if oracleErr != nil && (err != nil || strings.Contains(text, "[]") || strings.Contains(text, "[?")) {
		return false // those two swallow errors, each dialect in its own way
	}
	want, _ := value.From(answer)
	if err != nil || oracleErr != nil || !value.Equal(found, want) {
		t.Fatalf("%s\non %s\ngives %v, %v\nwant  %v, %v", text, source, found, err, want, oracleErr)
	}
	return isTruthy(want)
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	g := inventor{rand.New(rand.NewPCG(7, 11))}
	const rounds = 10_000
	telling := 0
	for range rounds {
		if agreeWithLibrary(t, g) {
			telling++
		}
	}
	if telling < rounds/5 {
		t.Errorf("only %d answers were more than null, false or empty", telling)
	}
}

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add(uint64(1), uint64(2))
	f.Fuzz(func(t *testing.T, seed, stream uint64) {
		agreeWithLibrary(t, inventor{rand.New(rand.NewPCG(seed, stream))})
	})
}

func FuzzExpression(f *testing.F) {
	for _, text := range slices.Sorted(maps.Keys(functionAnswers())) {
		f.Add(strings.ReplaceAll(text, "~", "`"))
	}
	f.Add(`pod.spec.[containers, "gone"][][?!a || b && c != 'x'].{k: *.a[1::-2]} | @[0]`)
	f.Fuzz(func(t *testing.T, text string) {
		expression, err := Compile(text)
		if err != nil {
			if err.Error() == "" {
				t.Fatal("the error has no message")
			}
			return
		}
		if _, err := Outline(text); err != nil {
			t.Fatalf("compiled, but has no outline: %v", err)
		}
		env := tillEnv(t)
		env.Budget.Reset(t.Context(), budget.Limits{Steps: 50_000, Bytes: 1 << 20, Time: time.Minute})
		found, err := expression.Eval(env)
		if (found == nil) == (err == nil) || found == wholeScope {
			t.Fatalf("got %v, %v", found, err)
		}
		if printed, err := env.Stringify(value.List(orNull(found))); err == nil && !json.Valid([]byte(printed)) {
			t.Fatalf("the result prints as %s", printed)
		}
	})
}
