package pattern_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/usher/usher/internal/lang/pattern"
	"github.com/usher/usher/internal/value"
)

// FuzzTermsAgreeWithArithmetic writes numbers into ranges and comparisons, with and without units.
func FuzzTermsAgreeWithArithmetic(f *testing.F) {
	f.Add(int32(-5), int32(-1), int32(-5), uint8(0))
	f.Add(int32(0), int32(10), int32(11), uint8(2))
	f.Fuzz(func(t *testing.T, low, high, found int32, choice uint8) {
		units := []string{"", ".0", "Mi", "ms", "k"}
		unit := units[int(choice)%len(units)]
		for form, want := range map[string]bool{
			"L-H": low <= found && found <= high, "L!-H": found < low || found > high,
			">L & <=H": low < found && found <= high, "<L | >= H": found < low || found >= high, "!L": found != low, "L|H": found == low || found == high,
		} {
			text := strings.NewReplacer("L", fmt.Sprint(low, unit), "H", fmt.Sprint(high, unit)).Replace(form)
			candidates := []*value.Value{value.String(fmt.Sprint(found, unit))}
			if unit == "" {
				candidates = append(candidates, value.Int(int64(found)), value.Float(float64(found)))
			}
			for _, candidate := range candidates {
				if got, err := pattern.CompileCondition(value.String(text)).Holds(nil, candidate); got != want || err != nil {
					t.Errorf("%s against %q: got %t, %v", candidate, text, got, err)
				}
			}
		}
	})
}

func FuzzKeysAgreeWithTheirGrammar(f *testing.F) {
	for _, seed := range []string{"(a)", " =(a(b)) ", "X()", "+(a", "x(a)"} {
		f.Add(seed)
	}
	grammar := regexp.MustCompile(`^([<=^X+]?)\((.+)\)$`)
	anchors := map[string]pattern.Anchor{
		"": pattern.Conditional, "<": pattern.Global, "=": pattern.Equality, "^": pattern.Existence, "X": pattern.Negation, "+": pattern.AddIfAbsent,
	}
	f.Fuzz(func(t *testing.T, key string) {
		wantAnchor, wantName := pattern.Plain, key
		if parts := grammar.FindStringSubmatch(strings.TrimSpace(key)); parts != nil {
			wantAnchor, wantName = anchors[parts[1]], parts[2]
		}
		if anchor, name := pattern.ParseKey(key); anchor != wantAnchor || name != wantName {
			t.Errorf("got %d and %q, want %d and %q", anchor, name, wantAnchor, wantName)
		}
	})
}
