package diag

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestErrorText(t *testing.T) {
	at := Position{Source: &Source{Name: "a.yaml"}, Line: 3, Column: 2}
	expect(t, Errorf(at, "bad\n%s", Caret("a\n\té b", 6)).WithHint("mend it").Error(), "a.yaml:3: bad; mend it\n     é b\n       ^")
	expect(t, Errorf(InFile("a.yaml"), "empty").Error(), "a.yaml: empty")
	expect(t, Errorf(Position{Line: 3}, "nowhere").Error(), "nowhere")
	expect(t, Caret("ab", 9)+Caret("", -1), "    ab\n      ^    \n    ^")
}

func TestUnderMovesCopiesOfEveryFault(t *testing.T) {
	inner := FieldErrorf(PathOf("b"), "wrong")
	moved := Under(PathOf("a").Index(1), errors.Join(errors.Join(inner), io.EOF))
	expect(t, moved.Error(), "a[1].b: wrong\na[1]: EOF")
	expect(t, inner.Error(), "b: wrong")
	if !errors.Is(moved, io.EOF) || Under(PathOf("a"), nil) != nil {
		t.Error("a cause was lost or invented")
	}
}

func TestPaths(t *testing.T) {
	path := PathOf("spec").Index(0).Key("a.b/c", "~", "")
	expect(t, path.String(), `spec[0]["a.b/c"].~[""]`)
	expect(t, path.Pointer(), "/spec/0/a.b~1c/~0/")

	roomy := append(make(Path, 0, 8), Step{Key: "a"})
	byKey, byIndex, joined := roomy.Key("b"), roomy.Index(1), roomy.Join(PathOf("c"))
	expect(t, byKey.String()+" "+byIndex.String()+" "+joined.String(), "a.b a[1] a.c")
}

func TestPrintable(t *testing.T) {
	expect(t, Printable("é\tok\n"), "é\tok\n")
	expect(t, Printable("\x1b[2J\r\x7f\u009b\u202e\xff"), `\x1b[2J\r\x7f\u009b\u202e\ufffd`)
	expect(t, OneLine("a\nb"), `a\nb`)
}

func TestSuggestions(t *testing.T) {
	known := []string{"pattern", "anyPattern", "deny"}
	expect(t, Suggest("patern", known), `did you mean "pattern"?`)
	expect(t, Suggest("ANYPATTERN", known), `did you mean "anyPattern"?`)
	expect(t, Suggest("foreach", known)+Suggest(strings.Repeat("pattern", 100), known), "")
	expect(t, OneOf("allow", known), "use one of pattern, anyPattern, deny")
}
