package classic

import (
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// traceMismatch says which criterion failed, for an object of a kind that the rule is about.
func (r *classicRule) traceMismatch(e *rule.Evaluation) {
	if e.Tracer == nil || e.Request.Payload || !r.allowsKind(e.Request.Kind.Kind) {
		return
	}
	if criteria := r.match.Mismatch(e.Request); criteria != "" && criteria != "kinds" {
		e.Trace(result.Step{Position: r.info.Position, What: "match by " + criteria, Value: value.Bool(false)})
	}
}
