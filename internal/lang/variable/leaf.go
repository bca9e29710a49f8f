package variable

import (
	"errors"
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

func compileLeaf(text string, path diag.Path, at diag.Position, compile compiler) (leaf, error) {
	compiled := leaf{text: text, path: path, at: at}
	for place, found := nextVariable(text, 0); found; place, found = nextVariable(text, place.end) {
		next, err := compileVariable(text, place, path, compile)
		if err != nil {
			return leaf{}, err
		}
		compiled.variables = append(compiled.variables, next)
	}
	return compiled, nil
}

// isWhole reports whether the text is one variable and nothing else, which keeps its result's type.
func (l *leaf) isWhole() bool {
	return len(l.variables) == 1 && l.variables[0].span == span{0, len(l.text)}
}

// resolve returns either a whole variable's own result, or nil and the finished text. A result that
// is returned whole is data: unlike spliced text, it is never searched for more variables.
func (l *leaf) resolve(env *jmespath.Env) (whole *value.Value, text string, err error) {
	if l.isWhole() {
		whole, err = l.read(env, &l.variables[0])
		return whole, "", err
	}
	round := *l
	for range mostRounds {
		if round.isWhole() {
			return round.resolve(env)
		}
		if text, err = round.splice(env); err != nil {
			return nil, "", err
		}
		if len(round.variables) == 0 || round.variables[len(round.variables)-1].shallow {
			return nil, unescape(text), nil
		}
		if round, err = compileLeaf(text, l.path, l.at, lateCompiler(env)); err != nil {
			if fault, ours := errors.AsType[*Error](err); ours {
				fault.Position = l.at
			}
			return nil, "", err
		}
	}
	return nil, "", l.fault(l.variables[0].usual, fmt.Errorf("variables are nested more than %d deep", mostRounds))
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
	return &Error{Variable: expression.String(), Path: l.path, Position: l.at, Cause: cause}
}

func (l *leaf) splice(env *jmespath.Env) (string, error) {
	if len(l.variables) == 0 {
		return l.text, nil
	}
	var spliced strings.Builder
	copied := 0
	for i := range l.variables {
		v := &l.variables[i]
		found, err := l.read(env, v)
		if err != nil {
			return "", err
		}
		text, err := env.Stringify(found)
		if err == nil {
			err = env.Budget.Allocate(v.start - copied + len(text))
		}
		if err != nil {
			return "", l.fault(v.usual, err)
		}
		if v.shallow {
			text = escape(text)
		}
		if i == 0 {
			spliced.Grow(len(l.text) + len(text))
		}
		spliced.WriteString(l.text[copied:v.start])
		spliced.WriteString(text)
		copied = v.end
	}
	spliced.WriteString(l.text[copied:])
	return spliced.String(), nil
}

func (l *leaf) expressions() []*jmespath.Expression {
	all := make([]*jmespath.Expression, len(l.variables))
	for i, v := range l.variables {
		all[i] = v.usual
	}
	return all
}
