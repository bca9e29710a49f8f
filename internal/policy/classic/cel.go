package classic

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/policy/rule"
)

func compileCEL(at site, _ *api.Rule) body {
	at.at("validate", "cel").fault("CEL is not supported yet")
	return nil
}

// compileMatchConditions gives the test that every rule of a policy makes after matching, or nil.
func compileMatchConditions(at site, conditions []admissionregistrationv1.MatchCondition) func(*rule.Evaluation) (bool, error) {
	if len(conditions) > 0 {
		at.fault("CEL is not supported yet")
	}
	return nil
}
