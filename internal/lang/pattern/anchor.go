package pattern

import (
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/variable"
)

// Anchor is the mark around a key, which says what the key's presence and value mean.
type Anchor uint8

// The anchors.
const (
	Plain       Anchor = iota // key
	Conditional               // (key): the map applies only if the field matches
	Global                    // <(key): the rule applies only if the field matches
	Equality                  // =(key): the field must match if it is there
	Existence                 // ^(key): some item of the list must match
	Negation                  // X(key): the field must not be there
	AddIfAbsent               // +(key): a patch sets the field unless it is there
)

// marks are the characters before the bracket, in the order of the anchors from Global on.
const marks = "<=^X+"

// ParseKey splits a key as written into its anchor and the name of the field.
func ParseKey(key string) (anchor Anchor, name string) {
	anchor, rest := cutOpening(key)
	name, closed := strings.CutSuffix(rest, ")")
	if anchor == Plain || !closed || name == "" || strings.Contains(name, "\n") {
		return Plain, key
	}
	return anchor, name
}

func cutOpening(key string) (anchor Anchor, rest string) {
	key = strings.TrimSpace(key)
	if rest, opens := strings.CutPrefix(key, "("); opens {
		return Conditional, rest
	}
	if len(key) > 1 && key[1] == '(' {
		if mark := strings.IndexByte(marks, key[0]); mark >= 0 {
			return Global + Anchor(mark), key[2:]
		}
	}
	return Plain, key
}

// CheckKey refuses a key that starts as an anchor but is none, and so would name a field that no
// object has.
func CheckKey(key string, at diag.Position) error {
	opening, rest := cutOpening(key)
	switch {
	case variable.Mentions(key):
		return nil
	case opening != Plain && rest == ")":
		return diag.Errorf(at, "the anchor %q names no field", key)
	case opening != Plain && !strings.Contains(rest, ")"):
		return diag.Errorf(at, "the anchor %q lacks its closing bracket", key)
	case strings.HasPrefix(key, "x(") && strings.HasSuffix(key, ")"):
		return diag.Errorf(at, "unknown anchor %q", key).WithHint("the negation anchor is a capital X")
	default:
		return nil
	}
}

// IsCondition reports whether the anchor selects what a rule applies to, and demands nothing.
func (a Anchor) IsCondition() bool { return a == Conditional || a == Global }
