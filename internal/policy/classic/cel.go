package classic

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/policy/celkind"
	"github.com/usher/usher/internal/policy/rule"
)

// celBody is the body of a rule with validate.cel.
type celBody struct{ check *celkind.RuleCheck }

func compileCEL(at site, spec *api.Rule) body {
	check, err := celkind.CompileRuleCheck(at.node, spec)
	at.record(err)
	at.policy.ReadsCluster = at.policy.ReadsCluster || check.ReadsCluster
	return celBody{check}
}

func (c celBody) run(owner *classicRule, s *scope, _ []*exception) {
	owner.report(s, c.check.Judge(s.run))
}

// compileMatchConditions gives the test that every rule of a policy makes after matching, or nil.
// They are meant for the API server, so as in Kyverno they count in admission alone.
func compileMatchConditions(at site, conditions []admissionregistrationv1.MatchCondition) func(*rule.Evaluation) (bool, error) {
	if len(conditions) == 0 {
		return nil
	}
	hold, err := celkind.CompileWebhookConditions(conditions)
	at.record(err)
	return func(e *rule.Evaluation) (bool, error) {
		if e.Mode != rule.Admission {
			return true, nil
		}
		return hold(e)
	}
}
