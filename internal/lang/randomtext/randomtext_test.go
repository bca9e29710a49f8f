package randomtext

import (
	"regexp"
	"testing"
)

func TestTextMatchesItsPatternAndVaries(t *testing.T) {
	for _, source := range []string{`[0-9a-z]{8}`, `^(ab|cd)+-\d{2,4}$`, `x?[^a-z]*.\w{3,}`, `[α-ω]{2}`} {
		pattern, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		whole, seen := regexp.MustCompile(`^(?:`+source+`)$`), map[string]bool{}
		for range 200 {
			text, err := pattern.Generate(nil)
			if err != nil || !whole.MatchString(text) {
				t.Fatalf("%s gave %q, %v", source, text, err)
			}
			seen[text] = true
		}
		if len(seen) < 100 {
			t.Errorf("%s gave only %d different texts", source, len(seen))
		}
	}
}

func TestAPatternThatMatchesNothingIsAnError(t *testing.T) {
	pattern, err := Compile(`[^\x00-\x{10FFFF}]`)
	if err != nil {
		t.Fatal(err)
	}
	if text, err := pattern.Generate(nil); err == nil {
		t.Errorf("got %q", text)
	}
}
