package cel

import (
	"errors"
	"fmt"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

const (
	placeholderOpen  = "(("
	placeholderClose = "))"
)

// Template is a document with expressions between (( and )) in its strings. A string that is one
// placeholder takes the expression's type. A backslash before (( makes it plain text.
type Template struct {
	document *value.Value
	holes    map[*value.Value][]piece
}

// piece is plain text, or an expression.
type piece struct {
	text       string
	expression *Expression
}

// PlainTemplate is a document in which (( means nothing.
func PlainTemplate(document *value.Value) *Template { return &Template{document: document} }

// CompileTemplate checks the placeholders of a document, which came from the field at path.
func (c *Compiler) CompileTemplate(path diag.Path, document *value.Value) *Template {
	template := &Template{document: document, holes: map[*value.Value][]piece{}}
	c.findHoles(path, document, template.holes)
	return template
}

func (c *Compiler) findHoles(path diag.Path, node *value.Value, holes map[*value.Value][]piece) {
	for _, field := range node.Fields() {
		if strings.Contains(strings.ReplaceAll(field.Key, `\`+placeholderOpen, ""), placeholderOpen) {
			c.Fault(diag.FieldErrorf(path, "the key %q holds a placeholder", field.Key).WithHint("compute the whole map instead"))
		}
		c.findHoles(path, field.Value, holes)
	}
	for _, item := range node.Items() {
		c.findHoles(path, item, holes)
	}
	if text := node.Text(); strings.Contains(text, placeholderOpen) {
		holes[node] = c.split(path, text)
	}
}

func (c *Compiler) split(path diag.Path, whole string) (pieces []piece) {
	for rest := whole; rest != ""; {
		before, after, found := strings.Cut(rest, placeholderOpen)
		if plain, escaped := strings.CutSuffix(before, `\`); found && escaped {
			pieces, rest = append(pieces, piece{text: plain + placeholderOpen}), after
			continue
		}
		if before != "" {
			pieces = append(pieces, piece{text: before})
		}
		if !found {
			break
		}
		end := placeholderEnd(after)
		if end < 0 {
			c.Fault(diag.FieldErrorf(path, "this placeholder is not closed\n%s", diag.Caret(whole, len(whole)-len(rest)+len(before))))
			break
		}
		pieces = append(pieces, piece{expression: c.Compile(path, strings.TrimSpace(after[:end]), WantAny)})
		rest = after[end+len(placeholderClose):]
	}
	return pieces
}

// placeholderEnd finds the )) that lies outside the expression's own strings and parentheses, or gives -1.
func placeholderEnd(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch character := text[i]; {
		case quote != 0 && character == '\\':
			i++
		case quote != 0:
			if character == quote {
				quote = 0
			}
		case character == '"' || character == '\'':
			quote = character
		case character == '(':
			depth++
		case depth == 0 && strings.HasPrefix(text[i:], placeholderClose):
			return i
		case character == ')':
			depth--
		}
	}
	return -1
}

// Render fills the placeholders in. What they give is never read as YAML, so it cannot add fields.
func (t *Template) Render(scope *Scope) (*value.Value, error) {
	var failure error
	var render func(string, *value.Value) *value.Value
	render = func(_ string, node *value.Value) *value.Value {
		pieces, isHole := t.holes[node]
		if !isHole || failure != nil {
			return node.Rebuilt(render)
		}
		var filled *value.Value
		filled, failure = fill(pieces, scope)
		return filled
	}
	rendered := render("", t.document)
	return rendered, failure
}

func fill(pieces []piece, scope *Scope) (*value.Value, error) {
	var text strings.Builder
	for _, one := range pieces {
		if one.expression == nil {
			text.WriteString(one.text)
			continue
		}
		given, err := one.expression.Value(scope)
		switch {
		case err == nil && len(pieces) == 1:
			return given, nil
		case err == nil && (given.IsNull() || given.Kind() >= value.KindList):
			err = errors.New("inside a string it must give a scalar, not " + given.Kind().String())
		case given.Kind() == value.KindString:
			text.WriteString(given.Text())
		default:
			text.WriteString(given.String())
		}
		if err != nil {
			return nil, fmt.Errorf("failed to evaluate placeholder %q: %w", one.expression.source, err)
		}
	}
	return value.String(text.String()), nil
}
