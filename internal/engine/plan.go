package engine

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/match"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
)

// plan is the rules worth trying for some requests.
type plan [result.PhaseCount][rule.FamilyCount]stage

// stage is the policies of one family in one phase, in the order in which they run.
type stage struct {
	steps []policyStep
	rules int // in steps, as a guess at the number of results
	// byClue has the policies that are tried only on a request that shows the clue.
	byClue         map[match.Clue][]policyStep
	readsNamespace bool // for some of those clues
}

type policyStep struct {
	policy *rule.Policy
	order  int
	rules  []ruleStep
}

type ruleStep struct {
	rule       rule.Rule
	info       *rule.Info
	exceptions []rule.Exception
}

func (p *plan) has(phase result.Phase) bool {
	return slices.ContainsFunc(p[phase][:], func(s stage) bool { return len(s.steps)+len(s.byClue) > 0 })
}

func (s *stage) add(policy *rule.Policy, step ruleStep) {
	if len(s.steps) == 0 || s.steps[len(s.steps)-1].policy != policy {
		s.steps = append(s.steps, policyStep{policy: policy, order: len(s.steps)})
	}
	last := &s.steps[len(s.steps)-1]
	last.rules = append(last.rules, step)
	s.rules++
}

// narrow keeps what can match on a route in a namespace.
func (s *stage) narrow(key planKey) (narrowed stage) {
	for _, step := range s.steps {
		if step.policy.Namespace != "" && step.policy.Namespace != key.namespace {
			continue
		}
		for _, one := range step.rules {
			if one.rule.Covers(key.route) {
				narrowed.add(step.policy, one)
			}
		}
	}
	if !key.route.Payload {
		narrowed.steps = slices.DeleteFunc(narrowed.steps, narrowed.fileByClues)
	}
	return narrowed
}

// fileByClues takes a policy if each of its rules needs a clue.
func (s *stage) fileByClues(step policyStep) (taken bool) {
	if slices.ContainsFunc(step.rules, func(one ruleStep) bool { return one.info.Clues == nil }) {
		return false
	}
	if s.byClue == nil {
		s.byClue = map[match.Clue][]policyStep{}
	}
	s.rules -= len(step.rules)
	for _, one := range step.rules {
		for _, clue := range one.info.Clues {
			s.byClue[clue] = append(s.byClue[clue], step)
			s.readsNamespace = s.readsNamespace || clue.IsOfNamespace()
		}
	}
	return true
}

// calledFor lists the policies that a request's clues lead to, in order, from a place in the order on.
func (s *stage) calledFor(request *kube.Request, from int) (steps []*policyStep) {
	if s.byClue == nil {
		return nil
	}
	follow := func(clue match.Clue) bool {
		filed := s.byClue[clue]
		for i := range filed {
			if filed[i].order >= from {
				steps = append(steps, &filed[i])
			}
		}
		return true
	}
	if match.CluesOf(request)(follow); s.readsNamespace {
		match.NamespaceCluesOf(request)(follow)
	}
	slices.SortFunc(steps, func(a, b *policyStep) int { return cmp.Compare(a.order, b.order) })
	return slices.CompactFunc(steps, func(a, b *policyStep) bool { return a.order == b.order })
}
