package pattern

import (
	"strconv"
	"strings"

	"github.com/usher/usher/internal/lang/cost"
	"github.com/usher/usher/internal/value"
)

// scalarNode is a pattern's leaf. Text is a choice of alternatives, "a & b | c", each of whose
// terms must hold.
type scalarNode struct {
	origin
	alternatives [][]term
	terms        int
	passes       int // that the terms together may make over a text
}

func compileScalar(source *value.Value) *scalarNode {
	scalar := &scalarNode{origin: origin{source: source}}
	if source.Kind() != value.KindString {
		return scalar
	}
	for alternative := range strings.SplitSeq(source.Text(), "|") {
		var terms []term
		for text := range strings.SplitSeq(alternative, "&") {
			terms = append(terms, parseTerm(strings.Trim(text, " ")))
			scalar.passes += terms[len(terms)-1].operand.glob.Passes()
		}
		scalar.alternatives = append(scalar.alternatives, terms)
		scalar.terms += len(terms)
	}
	return scalar
}

func (s *scalarNode) cost(found *value.Value) int {
	return 1 + s.terms + s.passes*(len(found.Text())/cost.BytesPerStep)
}

func (s *scalarNode) accepts(found *value.Value) bool {
	switch s.source.Kind() {
	case value.KindString:
		return s.acceptsByText(found)
	case value.KindBool:
		return found.Kind() == value.KindBool && found.Bool() == s.source.Bool()
	case value.KindNull:
		return found.Kind() < value.KindList && !found.Bool() && found.Float() == 0 && found.Text() == ""
	default:
		return equalsNumber(found, s.source)
	}
}

func equalsNumber(found, number *value.Value) bool {
	if found.Kind() != value.KindString {
		return value.Equal(found, number)
	}
	if number.Kind() == value.KindInt {
		whole, err := strconv.ParseInt(found.Text(), 10, 64)
		return err == nil && whole == number.Int()
	}
	fraction, err := strconv.ParseFloat(found.Text(), 64)
	return err == nil && fraction == number.Float()
}

func (s *scalarNode) acceptsByText(found *value.Value) bool {
	if found.Kind() == value.KindString && found.Text() == s.source.Text() {
		return true
	}
	for _, terms := range s.alternatives {
		if allHold(terms, found) {
			return true
		}
	}
	return false
}

func allHold(terms []term, found *value.Value) bool {
	for i := range terms {
		if !terms[i].holds(found) {
			return false
		}
	}
	return true
}
