package patch_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/lang/patch"
	"github.com/usher/usher/internal/value"
)

func applyByLibrary(t *testing.T, object *value.Value, operations []patch.Operation, lenient bool) (*value.Value, error) {
	t.Helper()
	text, err := json.Marshal(operations)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := jsonpatch.DecodePatch(text)
	if err != nil {
		t.Fatal(err)
	}
	patched, err := decoded.ApplyWithOptions(object.AppendJSON(nil), &jsonpatch.ApplyOptions{
		SupportNegativeIndices: lenient, AllowMissingPathOnRemove: lenient, EnsurePathExistsOnAdd: lenient,
	})
	if err != nil {
		return nil, err
	}
	return value.ParseJSON(string(patched))
}

// agreeWithLibrary tries one invented operation, and reports whether it changed its document.
func agreeWithLibrary(t *testing.T, g generator, lenient bool) bool {
	t.Helper()
	object := g.object(3)
	operation := patch.Operation{
		Op:   g.pick("add", "add", "remove", "replace", "move", "copy", "test"),
		Path: g.pointer(object), From: g.pointer(object), Value: g.document(1),
	}
	if operation.Op == "move" && strings.HasPrefix(operation.Path, operation.From+"/") {
		return false // the RFC forbids it, but the library moves a list's item into its successor
	}
	operations, apply := []patch.Operation{operation}, patch.Apply
	if lenient {
		apply = patch.ApplyLeniently
	}
	got, err := apply(object, operations)
	want, wantErr := applyByLibrary(t, object, operations, lenient)
	if (err == nil) != (wantErr == nil) || !value.Equal(got, want) {
		t.Fatalf("%v on %s, lenient: %t\ngot  %s, %v\nwant %s, %v", operation, object, lenient, got, err, want, wantErr)
	}
	return err == nil && got != object
}

func TestOperationsAgreeWithLibrary(t *testing.T) {
	g, applied := newGenerator(1), 0
	for round := range 20000 {
		if agreeWithLibrary(t, g, round%2 == 0) {
			applied++
		}
	}
	if applied < 3000 {
		t.Errorf("only %d operations changed their document", applied)
	}
}

func FuzzOperationsAgreeWithLibrary(f *testing.F) {
	f.Add(uint64(1), true)
	f.Fuzz(func(t *testing.T, seed uint64, lenient bool) { agreeWithLibrary(t, newGenerator(seed), lenient) })
}

func TestStrictAndLenient(t *testing.T) {
	const refused = ""
	object := parse(t, "", `{a: [1], b: null}`)
	for _, c := range []struct{ op, path, strict, lenient string }{
		{"add", "/c/x~1y/z", refused, `{"a":[1],"b":null,"c":{"x/y":{"z":null}}}`},
		{"add", "/b/-", refused, `{"a":[1],"b":[null]}`},
		{"add", "/c/999999999", refused, refused},
		{"add", "/a/01", refused, `{"a":[1,null],"b":null}`},
		{"add", "a/b", refused, refused},
		{"add", strings.Repeat("/c", 300), refused, refused},
		{"replace", "", "null", "null"},
		{"remove", "/a/-1", refused, `{"a":[],"b":null}`},
		{"remove", "/c/d", refused, object.String()},
		{"test", "/b", object.String(), object.String()},
		{"test", "/c", refused, object.String()},
		{"ad", "/c", refused, refused},
	} {
		operations := []patch.Operation{{Op: c.op, Path: c.path}}
		outcome := func(patched *value.Value, err error) string {
			if err != nil {
				return refused
			}
			return patched.String()
		}
		strict, lenient := outcome(patch.Apply(object, operations)), outcome(patch.ApplyLeniently(object, operations))
		if strict != c.strict || lenient != c.lenient {
			t.Errorf("%s %s: got %q and %q, want %q and %q", c.op, c.path, strict, lenient, c.strict, c.lenient)
		}
	}
	if _, err := patch.Apply(object, []patch.Operation{{Op: "test", Path: "/a"}}); !errors.Is(err, patch.ErrTestFailed) {
		t.Errorf("a failed test gave %v", err)
	}
}

func TestCopiesCannotDoubleWithoutEnd(t *testing.T) {
	operations := make([]patch.Operation, 60)
	for i := range operations {
		operations[i] = patch.Operation{Op: "copy", From: "/a", Path: "/a/-"}
	}
	_, err := patch.ApplyAsAPIServer(budget.New(t.Context(), budget.Default()), parse(t, "", `{a: [1]}`), operations)
	if !errors.Is(err, budget.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestDiffLeadsToAfter(t *testing.T) {
	g := newGenerator(2)
	for round := range 3000 {
		before, after := g.object(4), g.object(4)
		if round%2 == 0 {
			after = before
			for range 3 {
				operation := patch.Operation{Op: g.pick("add", "remove"), Path: g.pointer(after), Value: g.document(2)}
				if next, err := patch.ApplyLeniently(after, []patch.Operation{operation}); err == nil {
					after = next
				}
			}
		}
		operations := patch.Diff(before, after)
		if (len(operations) == 0) != value.Equal(before, after) {
			t.Fatalf("%s to %s: %v", before, after, operations)
		}
		ours, err := patch.Apply(before, operations)
		theirs, theirErr := applyByLibrary(t, before, operations, false)
		if err != nil || theirErr != nil || !value.Equal(ours, after) || !value.Equal(theirs, after) {
			t.Fatalf("%s to %s by %v\ngave %s, %v\nand  %s, %v", before, after, operations, ours, err, theirs, theirErr)
		}
	}
}

func FuzzDiffLeadsToAfter(f *testing.F) {
	f.Add(`{"a/~": [{"name": "a"}, {"name": "b", "": 1}, 2], "-": null}`, `{"a/~": [{"name": "b", "": [1]}], "0": {}}`)
	f.Fuzz(func(t *testing.T, beforeText, afterText string) {
		before, beforeErr := value.ParseJSON(beforeText)
		after, afterErr := value.ParseJSON(afterText)
		if beforeErr != nil || afterErr != nil {
			return
		}
		operations := patch.Diff(before, after)
		if got, err := patch.Apply(before, operations); err != nil || !value.Equal(got, after) {
			t.Errorf("%s to %s by %v gave %s, %v", before, after, operations, got, err)
		}
	})
}

func TestDiffIsSmall(t *testing.T) {
	for _, c := range [][3]string{
		{`{a: 1, b: {c/d: 1}}`, `{b: {c/d: null}, a: 1.0}`, `[{"op":"replace","path":"/b/c~1d","value":null}]`},
		{`[a, b, c, d]`, `[a, c, d]`, `[{"op":"remove","path":"/1"}]`},
		{
			`[{name: a}, {name: b}]`, `[{name: m}, {name: a, x: 1}, {name: b}]`,
			`[{"op":"add","path":"/0","value":{"name":"m"}},{"op":"add","path":"/1/x","value":1}]`,
		},
	} {
		if got, err := json.Marshal(patch.Diff(parse(t, "", c[0]), parse(t, "", c[1]))); string(got) != c[2] {
			t.Errorf("%s to %s: got %s, %v", c[0], c[1], got, err)
		}
	}
}

func BenchmarkDiff(b *testing.B) {
	before := pod(b, 2)
	after, err := compileMerge(b, defaultsPatch).Apply(newEnv(b), before)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		patch.Diff(before, after)
	}
}
