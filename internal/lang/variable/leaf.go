package variable

import (
	"fmt"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/value"
)

// mostRounds ends a text that keeps giving new variables, such as an annotation that names itself.
const mostRounds = 32

// leaf is a string with its innermost variables compiled.
type leaf struct {
	text      string
	variables []variable
	path      diag.Path
	at        diag.Position
}

func compileLeaf(text string, path diag.Path, at diag.Position) (leaf, error) {
	compiled := leaf{text: text, path: path, at: at}
	for place, found := nextVariable(text, 0); found; place, found = nextVariable(text, place.end) {
		next, err := compileVariable(text, place, path, jmespath.Compile)
		if err != nil {
			return leaf{}, diag.Errorf(at, "invalid JMESPath: %w", err.Cause)
		}
		compiled.variables = append(compiled.variables, next)
	}
	return compiled, nil
}

// resolve returns either a whole variable's own result, or nil and the finished text. A result that
// is returned whole is data: unlike spliced text, it is never searched for more variables.
func (l *leaf) resolve(env *jmespath.Env) (whole *value.Value, text string, err error) {
	if len(l.variables) == 1 && l.variables[0].covers(l.text) {
		whole, err = l.read(env, &l.variables[0])
		return whole, "", err
	}
	round := splicer{leaf: l, text: l.text}
	for i := range l.variables {
		if err := round.splice(env, &l.variables[i]); err != nil {
			return nil, "", err
		}
	}
	for range mostRounds {
		text = round.finish()
		place, found := nextVariable(text, 0)
		if !found || round.shallow {
			return nil, unescape(text), nil
		}
		// Each new variable is compiled, used and dropped, since a judged object may supply millions.
		for round = (splicer{leaf: l, text: text}); found; place, found = nextVariable(text, place.end) {
			late, fault := compileVariable(text, place, l.path, lateCompiler(env))
			switch {
			case fault != nil:
				return nil, "", l.place(fault)
			case place.covers(text):
				whole, err = l.read(env, &late)
				return whole, "", err
			}
			if err := round.splice(env, &late); err != nil {
				return nil, "", err
			}
		}
	}
	return nil, "", l.fault(l.variables[0].usual, env.Budget.Exhaust(fmt.Errorf("variables are nested more than %d deep", mostRounds)))
}

func (l *leaf) read(env *jmespath.Env, v *variable) (*value.Value, error) {
	expression, err := v.choose(env)
	if err != nil {
		return nil, l.fault(expression, err)
	}
	found, err := expression.Eval(env)
	if err != nil {
		return nil, l.fault(expression, err)
	}
	return found, nil
}

func (l *leaf) fault(expression *jmespath.Expression, cause error) error {
	return l.place(&Error{Variable: expression.String(), Cause: cause})
}

func (l *leaf) place(fault *Error) error {
	fault.Path, fault.Position = l.path, l.at
	return fault
}

// splicer replaces the variables of a text, from left to right.
type splicer struct {
	leaf    *leaf
	text    string
	copied  int // how much of text is accounted for in out
	out     strings.Builder
	shallow bool // the last variable was, which in Kyverno ends the search for more
}

func (s *splicer) splice(env *jmespath.Env, v *variable) error {
	found, err := s.leaf.read(env, v)
	if err != nil {
		return err
	}
	text, err := env.Stringify(found)
	if s.shallow = v.shallow; v.shallow {
		text = escape(text)
	}
	size := len(text)
	if s.copied == 0 {
		size += len(s.text)
	}
	if err == nil {
		err = env.Budget.Allocate(size)
	}
	if err != nil {
		return s.leaf.fault(v.usual, err)
	}
	if s.copied == 0 {
		s.out.Grow(size)
	}
	s.out.WriteString(s.text[s.copied:v.start])
	s.out.WriteString(text)
	s.copied = v.end
	return nil
}

func (s *splicer) finish() string {
	if s.copied == 0 {
		return s.text
	}
	s.out.WriteString(s.text[s.copied:])
	return s.out.String()
}

func (l *leaf) expressions() []*jmespath.Expression {
	all := make([]*jmespath.Expression, len(l.variables))
	for i, v := range l.variables {
		all[i] = v.usual
	}
	return all
}
