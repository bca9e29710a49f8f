package variable

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/jmespath"
)

// Error is a variable that could not be resolved. It is worded as Kyverno words it.
type Error struct {
	Variable string
	Path     diag.Path     // within the template
	Position diag.Position // of the policy's field
	Cause    error
}

func (e *Error) Error() string {
	if fault, broken := e.Cause.(*jmespath.SyntaxError); broken { //nolint:errorlint // a wrapped one is another variable's
		return fmt.Sprintf("failed to resolve %s at path %s: incorrect query %[1]s: %[3]s", e.Variable, slashed(e.Path), fault.Problem)
	}
	return fmt.Sprintf("failed to resolve %s at path %s: JMESPath query failed: %v", e.Variable, slashed(e.Path), e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// Under returns an evaluation's error with keys put before its path. Kyverno counts a mutation's
// paths from the rule: /mutate/patchStrategicMerge/….
func Under(err error, keys ...string) error {
	fault, ours := err.(*Error) //nolint:errorlint // a wrapped one has already been placed
	if !ours {
		return err
	}
	moved := *fault
	moved.Path = diag.PathOf(keys...).Join(fault.Path)
	return &moved
}

func slashed(path diag.Path) string {
	var text strings.Builder
	for _, step := range path {
		if step.IsIndex {
			text.WriteString("/" + strconv.Itoa(step.Index))
		} else {
			text.WriteString("/" + strings.ReplaceAll(step.Key, "/", `\/`))
		}
	}
	return text.String()
}
