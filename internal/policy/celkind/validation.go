package celkind

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/cel"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
)

// validation is an expression that must hold, with what to say when it does not.
type validation struct {
	located
	message           string
	messageExpression *cel.Expression // optional
	wanted            string
}

func (c *Compiler) validations(at diag.Path, specs []admissionv1.Validation) []validation {
	compiled := make([]validation, len(specs))
	for i, spec := range specs {
		compiled[i] = validation{
			located: c.locate(at.Index(i).Key("expression"), spec.Expression, cel.WantBool),
			message: spec.Message, wanted: oneLine(spec.Expression),
		}
		if spec.MessageExpression != "" {
			compiled[i].messageExpression = c.Compile(at.Index(i).Key("messageExpression"), spec.MessageExpression, cel.WantString)
		}
	}
	return compiled
}

// longestQuote is how many characters of an expression a violation or a trace repeats.
const longestQuote = 160

func oneLine(expression string) string {
	line := strings.Join(strings.Fields(expression), " ")
	if characters := []rune(line); len(characters) > longestQuote {
		return string(characters[:longestQuote-1]) + "…"
	}
	return line
}

// violations points at the field that decided. Call it before the scope evaluates anything else.
func (v *validation) violations(e *rule.Evaluation, scope *cel.Scope, inPodTemplate bool) []result.Violation {
	if !e.Detail {
		return nil
	}
	object, path := e.Request.Subject(), scope.Culprit()
	if inPodTemplate {
		path = pathInController(object, path)
	}
	violation := result.Violation{Path: path, Position: object.PositionOf(path), Wanted: v.wanted, Demand: v.position}
	if len(path) > 0 {
		violation.Found = object.Follow(path)
	}
	return []result.Violation{violation}
}
