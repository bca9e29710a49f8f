package classic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/condition"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/lang/variable"
	"github.com/usher/usher/internal/match"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/value"
)

// compiler gathers what compiling one document finds.
type compiler struct {
	document *value.Value
	policy   *rule.Policy // nil for an exception
	faults   []error
	uses     []variableUse // of the rule in hand
	declared []string      // the names of its context entries
}

type variableUse struct {
	expression *jmespath.Expression
	in         site
}

// site is a place in the document being compiled. It turns the field there into its compiled
// form, and records what is wrong with it. After a fault, what it returns is never run.
type site struct {
	*compiler
	node *value.Value
	path diag.Path
}

func (c *compiler) root() site { return site{compiler: c, node: c.document} }

func (c *compiler) err() error { return value.Locate(c.document, errors.Join(c.faults...)) }

func (s site) at(keys ...string) site {
	return site{s.compiler, s.node.At(keys...), s.path.Key(keys...)}
}

func (s site) item(index int) site { return site{s.compiler, s.node.Item(index), s.path.Index(index)} }

func (s site) position() diag.Position { return s.node.Position().Or(s.document.PositionOf(s.path)) }

func (s site) fault(format string, args ...any) *diag.Error {
	fault := &diag.Error{Position: s.position(), Path: s.path, Cause: fmt.Errorf(format, args...)}
	s.faults = append(s.faults, fault)
	return fault
}

func (s site) warn(format string, args ...any) {
	s.policy.Warnings = append(s.policy.Warnings, &diag.Error{Position: s.position(), Path: s.path, Cause: fmt.Errorf(format, args...)})
}

// record keeps the faults of the field's own compiler, whose paths start at the field.
func (s site) record(err error) (ok bool) {
	if err != nil {
		s.faults = append(s.faults, diag.Under(s.path, value.Locate(s.node, err)))
	}
	return err == nil
}

func (s site) use(expressions ...*jmespath.Expression) {
	for _, expression := range expressions {
		s.uses = append(s.uses, variableUse{expression, s})
	}
}

// oneOf checks an optional word.
func (s site) oneOf(allowed ...string) {
	if word := s.node.Text(); word != "" && !slices.Contains(allowed, word) {
		s.fault("unknown value %q", word).WithHint(diag.OneOf(word, allowed))
	}
}

// require checks that the fields are there and not empty.
func (s site) require(keys ...string) {
	for _, key := range keys {
		if !isGiven(s.node.Get(key)) {
			s.fault("%s is required", key)
		}
	}
}

// exactlyOne returns the one field of those that is given, or "".
func (s site) exactlyOne(keys ...string) string {
	given := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		// These mean something when empty, whereas tools write the other fields empty for absent.
		if key == "deny" || key == "pattern" || key == "patchStrategicMerge" {
			return s.node.Get(key).IsNull()
		}
		return !isGiven(s.node.Get(key))
	})
	switch len(given) {
	case 1:
		return given[0]
	case 0:
		s.fault("one of %s is required", strings.Join(keys, ", "))
	default:
		s.at(given[1]).fault("%s and %s cannot be used together", given[0], given[1])
	}
	return ""
}

func isGiven(field *value.Value) bool {
	switch field.Kind() {
	case value.KindNull:
		return false
	case value.KindString:
		return field.Text() != ""
	case value.KindList, value.KindMap:
		return field.Len() > 0
	default:
		return true
	}
}

// template is nil for a field that is absent.
func (s site) template() *variable.Template {
	if s.node.IsNull() {
		return nil
	}
	compiled, err := variable.Compile(s.node)
	if s.record(err) {
		s.use(compiled.Expressions()...)
	}
	return compiled
}

func (s site) text() *variable.Text {
	compiled, err := variable.CompileText(s.node.Text(), s.position())
	if s.record(err) {
		s.use(compiled.Expressions()...)
	}
	return compiled
}

// query is nil for a field that is absent.
func (s site) query() *variable.Query {
	if s.node.Text() == "" {
		return nil
	}
	compiled, err := variable.CompileQuery(s.node.Text(), s.position())
	// A bare query may read the data that it is applied to, so only its {{ }} name variables for certain.
	if s.record(err) && compiled.Static() == nil {
		s.use(compiled.Expressions()...)
	}
	return compiled
}

func (s site) conditions() *condition.Set {
	compiled, err := condition.Compile(s.node)
	if s.record(err) && compiled != nil {
		s.use(compiled.Expressions()...)
	}
	return compiled
}

func (s site) block(spec *api.Match, options match.Options) *match.Block {
	if hasVariables(s.node) {
		s.fault("variables are not allowed here")
		return nil
	}
	compiled, err := match.Compile(spec, options)
	s.record(err)
	return compiled
}

func hasVariables(node *value.Value) bool {
	return findString(node, func(text string) bool { return strings.Contains(text, "{{") && strings.Contains(text, "}}") }) != nil
}

// findString returns the first string beneath a node that passes the test, or nil.
func findString(node *value.Value, test func(string) bool) *value.Value {
	if node.Kind() == value.KindString && test(node.Text()) {
		return node
	}
	for _, item := range node.Items() {
		if found := findString(item, test); found != nil {
			return found
		}
	}
	for _, field := range node.Fields() {
		if found := findString(field.Value, test); found != nil {
			return found
		}
	}
	return nil
}
