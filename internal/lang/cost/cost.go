// Package cost prices the work that all policy languages share, so that a step takes about as long
// in each of them.
package cost

import (
	"fmt"
	"math"
	"strings"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

// BytesPerStep is how much text one step reads.
const BytesPerStep = 64

// Deepest is how far a value may nest during an evaluation. It leaves room around the deepest document.
const Deepest = 2 * value.MostDepth

// ErrTooDeep is the limit that a value deeper than Deepest has passed.
var ErrTooDeep = fmt.Errorf("a value is nested more than %d levels deep", Deepest)

// Product multiplies two sizes without overflowing.
func Product(a, b int) int { return int(min(float64(a)*float64(b), math.MaxInt32)) }

// Walk spends a step on each node of a value. Call it before going through a result in full:
// [@, @] shares its halves, so a few steps can build a vast tree.
func Walk(spending *budget.Budget, v *value.Value) error {
	return (&scale{spending: spending}).add(v, 0)
}

// Print spends what a value takes as JSON, and returns roughly that size.
func Print(spending *budget.Budget, v *value.Value) (size int, err error) {
	return PrintAt(spending, v, 0)
}

// PrintAt is Print for a value that is put at some depth of another.
func PrintAt(spending *budget.Budget, v *value.Value, depth int) (size int, err error) {
	printed := scale{spending: spending, escapes: true}
	if err := printed.add(v, depth); err != nil {
		return 0, err
	}
	return printed.size, spending.Allocate(printed.size)
}

type scale struct {
	spending *budget.Budget
	escapes  bool // count what escaping adds
	size     int
}

func (s *scale) add(v *value.Value, depth int) error {
	const digits = 8
	if depth > Deepest {
		return s.spending.Exhaust(ErrTooDeep)
	}
	if v.IsNumber() {
		s.size += digits
	}
	if err := s.addText(v.Text(), 1); err != nil {
		return err
	}
	for _, item := range v.Items() {
		if err := s.add(item, depth+1); err != nil {
			return err
		}
	}
	for _, field := range v.Fields() {
		if err := s.addText(field.Key, 0); err != nil {
			return err
		}
		if err := s.add(field.Value, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *scale) addText(text string, steps int) error {
	const punctuation = 4
	s.size += punctuation + len(text)
	for i := 0; s.escapes && i < len(text); i++ {
		if c := text[i]; c < ' ' || c == '<' || c == '>' || c == '&' {
			s.size += len(`u0000`)
		}
	}
	return s.spending.Step(steps + len(text)/BytesPerStep)
}

// Shown is a value for a person to read, or a note in the place of one that is past the limits.
func Shown(v *value.Value) *value.Value {
	if manifest.CheckLimits(v) != nil {
		return value.String("(too large to show)")
	}
	return v
}

// Parse pays for a text by its punctuation, which bounds its nodes, and then reads it. A text past
// a limit of documents spends the whole budget, so that no default can stand in for it.
func Parse(spending *budget.Budget, text string, parse func(string) (*value.Value, error)) (*value.Value, error) {
	const nodeBytes = 64
	nodes := 1
	for _, mark := range [...]string{",", ":", "[", "- ", "-\n", "?"} {
		nodes += strings.Count(text, mark)
	}
	if err := spending.Step(nodes + len(text)/8); err != nil {
		return nil, err
	}
	if err := spending.Allocate(len(text) + nodes*nodeBytes); err != nil {
		return nil, err
	}
	parsed, err := parse(text)
	switch {
	case manifest.IsPastLimit(err):
		return nil, spending.Exhaust(err)
	case err == nil && strings.Contains(text, "*"): // aliases can make a short text a large document
		err = Walk(spending, parsed)
	}
	return parsed, err
}
