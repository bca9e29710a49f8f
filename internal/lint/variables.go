package lint

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/lang/variable"
	"github.com/usher/usher/internal/value"
)

// variableScope is what has a value at one place in a rule. The compiler refuses a plain path that
// is defined nowhere in the rule; this follows the order of definitions, and any expression.
type variableScope struct {
	names       []string
	later       []string // of the context in hand
	inLoop      bool
	onlyCreates bool
}

func checkVariables(rule place) {
	operations := operationsOf(rule.at("match"))
	scope := variableScope{
		names:       []string{"request", "images", "serviceAccountName", "serviceAccountNamespace"},
		onlyCreates: len(operations) > 0 && !slices.ContainsFunc(operations, func(operation string) bool { return operation != "CREATE" }),
	}
	if rule.at("verifyImages").given() {
		scope.names = append(scope.names, "image")
	}
	scope.checkStep(rule)
}

func (s variableScope) with(names ...string) variableScope {
	s.names = slices.Concat(s.names, names)
	return s
}

// checkStep reads a rule, a foreach or a target: its context first, and then all that sees it.
func (s variableScope) checkStep(step place) {
	s = s.checkContext(step.at("context"))
	for _, field := range step.children() {
		switch field.key() {
		case "context", "list", "name", "match", "exclude", "imageExtractors", "celPreconditions", "cel":
		case "verifyImages": // its conditions read attestations, whose fields are not known
		case "validate", "generate":
			s.checkBody(field)
		case "mutate":
			s.checkMutation(field)
		case "foreach":
			s.checkLoops(field)
		default:
			eachText(field, s.checkText)
		}
	}
}

// checkBody lets a message see what the loops define, since it is rendered for an element.
func (s variableScope) checkBody(body place) {
	message := s
	for _, loop := range withLoops(body)[1:] {
		message = message.with(contextNames(loop.at("context"))...)
		message.inLoop = true
	}
	eachText(body.at("message"), message.checkText)
	eachText(body.at("name"), s.checkText)
	body.node = body.node.Without("message")
	s.checkStep(body)
}

func (s variableScope) checkMutation(mutate place) {
	patch := s
	for _, target := range mutate.at("targets").items() {
		eachText(target.at("name"), s.checkText)
		s.with("target").checkStep(target)
		patch = patch.with("target").with(contextNames(target.at("context"))...)
	}
	mutate.node = mutate.node.Without("targets")
	patch.checkStep(mutate)
}

func (s variableScope) checkLoops(loops place) {
	for _, loop := range loops.items() {
		s.checkQuery(loop.at("list"))
		inner := s
		inner.inLoop = true
		inner.checkStep(loop)
	}
}

func contextNames(context place) (names []string) {
	for _, entry := range context.items() {
		name, _, _ := strings.Cut(entry.node.Get("name").Text(), ".")
		names = append(names, name)
	}
	return names
}

func (s variableScope) checkContext(context place) variableScope {
	names := contextNames(context)
	for i, entry := range context.items() {
		s.later = names[i:]
		eachText(entry, s.checkText)
		// With a value, the query reads that instead of the variables.
		if source := entry.at("variable"); !source.at("value").given() {
			s.checkQuery(source.at("jmesPath"))
		}
		s = s.with(names[i])
	}
	s.later = nil
	return s
}

func (s variableScope) checkText(text place) {
	if compiled, err := variable.CompileWithoutReferences(value.String(text.node.Text())); err == nil {
		for _, expression := range compiled.Expressions() {
			s.checkExpression(text, expression)
		}
	}
}

func (s variableScope) checkQuery(query place) {
	if compiled, err := variable.CompileQuery(query.node.Text(), diag.Position{}); err == nil && compiled.Static() != nil {
		s.checkExpression(query, compiled.Static())
	}
}

func (s variableScope) checkExpression(at place, expression *jmespath.Expression) {
	for _, name := range expression.Roots() {
		bare := strings.TrimRight(name, "0123456789")
		switch isLoops := bare == "element" || bare == "elementIndex"; {
		case name == "request":
			s.checkRequest(at, expression.String())
		case slices.Contains(s.names, name) || isLoops && s.inLoop:
		case isLoops:
			at.report(unresolved, "move it into a foreach", "%s has a value only inside foreach", name)
		case slices.Contains(s.later, name):
			at.report(unresolved, "define it in an earlier entry", "%s is used before the context defines it", name)
		case name == "null": // which comes out as it was meant
		case name == "true" || name == "false":
			at.report(suspicious, "write `"+name+"`, with the backticks", "%s without backticks is a variable's name, and gives null", name)
		case name == "":
			at.report(suspicious, "write '' for empty text", `"" in double quotes is a variable's name, and gives null`)
		default:
			fix := "define it under context, or put it in single quotes if it is text"
			if near, found := diag.Nearest(name, s.names); found {
				fix = write(near)
			}
			at.report(unresolved, fix, "there is no variable %q here", name)
		}
	}
}

func (s variableScope) checkRequest(at place, expression string) {
	members := []string{
		"uid", "kind", "resource", "subResource", "requestKind", "requestResource", "requestSubResource", "name", "namespace",
		"operation", "userInfo", "object", "oldObject", "dryRun", "options", "roles", "clusterRoles",
	}
	parts := strings.Split(expression, "request.")
	for i := 1; i < len(parts); i++ {
		member, _ := cutName(parts[i])
		switch before := parts[i-1]; {
		case member == "" || before != "" && !strings.ContainsAny(before[len(before)-1:], " \n([,|&!=<>"):
		case !slices.Contains(members, member):
			at.report(unresolved, choose(member, members), "a request has no field %q", member)
		case member == "oldObject" && s.onlyCreates && !strings.Contains(expression, "||"):
			at.report(unresolved, "read request.object, or match UPDATE", "the rule matches only CREATE, which has no old object")
		}
	}
}
