package variable

import (
	"fmt"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/value"
)

// Text is a string field with variables. It has no neighbours to refer to, so $( ) stays as it is.
type Text struct{ leaf leaf }

// CompileText compiles a string field that stands at a position.
func CompileText(text string, at diag.Position) (*Text, error) {
	compiled, err := compileLeaf(unescapeReferences(text), nil, at)
	if err != nil {
		return nil, err
	}
	return &Text{leaf: compiled}, nil
}

// Constant returns the text when it has no variables.
func (t *Text) Constant() (string, bool) {
	if len(t.leaf.variables) > 0 {
		return "", false
	}
	return unescape(t.leaf.text), true
}

// Eval substitutes the variables. A result that is not a string becomes JSON.
func (t *Text) Eval(env *jmespath.Env) (string, error) {
	whole, text, err := t.leaf.resolve(env)
	if whole == nil {
		return text, err
	}
	return env.Stringify(whole)
}

// Expressions lists the variables that are known at compile time.
func (t *Text) Expressions() []*jmespath.Expression { return t.leaf.expressions() }

// Query is a field of bare JMESPath, whose text may itself hold variables.
type Query struct {
	text   *Text
	static *jmespath.Expression
}

// CompileQuery compiles a JMESPath field that stands at a position.
func CompileQuery(text string, at diag.Position) (*Query, error) {
	compiled, err := CompileText(text, at)
	if err != nil {
		return nil, err
	}
	query := &Query{text: compiled}
	if text, constant := compiled.Constant(); constant {
		if query.static, err = jmespath.Compile(text); err != nil {
			return nil, diag.Errorf(at, "invalid JMESPath: %w", err)
		}
	}
	return query, nil
}

// Static is the query's expression, or nil when that depends on variables.
func (q *Query) Static() *jmespath.Expression { return q.static }

// Expressions lists the expressions that are known at compile time.
func (q *Query) Expressions() []*jmespath.Expression {
	if q.static != nil {
		return []*jmespath.Expression{q.static}
	}
	return q.text.Expressions()
}

// Expression substitutes the query's variables, and compiles the outcome. It lets a caller tell
// their failure from the query's own, which a default may replace.
func (q *Query) Expression(env *jmespath.Env) (*jmespath.Expression, error) {
	if q.static != nil {
		return q.static, nil
	}
	whole, text, err := q.text.leaf.resolve(env)
	if err != nil {
		return nil, err
	}
	if whole != nil {
		if text = whole.Text(); whole.Kind() != value.KindString {
			return nil, fmt.Errorf("jmespath value must be a string, not %s", whole.Kind())
		}
	}
	expression, err := lateCompiler(env)(text)
	if err != nil {
		return nil, fmt.Errorf("incorrect query: %w", err)
	}
	return expression, nil
}

// Eval evaluates the query on env.Scope.
func (q *Query) Eval(env *jmespath.Env) (*value.Value, error) {
	expression, err := q.Expression(env)
	if err != nil {
		return nil, err
	}
	return expression.Eval(env)
}

// Search evaluates the query on a document. Its variables still read env.Scope.
func (q *Query) Search(env *jmespath.Env, root *value.Value) (*value.Value, error) {
	expression, err := q.Expression(env)
	if err != nil {
		return nil, err
	}
	return expression.Search(env, root)
}
