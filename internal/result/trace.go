package result

import (
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// Tracer receives the steps of an evaluation, in order.
type Tracer func(Step)

// Step is one thing that a rule did.
type Step struct {
	Policy   *Policy
	Rule     string
	Position diag.Position // in the policy
	What     string        // "result", "context NAME", "element 0", or a condition as written
	Value    *value.Value  // what it evaluated to; optional
	Outcome  Outcome       // of a result
	Reason   Reason
}
