package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lookup"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// Options say how requests are judged.
type Options struct {
	rule.Settings
	Sources lookup.Sources
	// ForCEL takes the place of Sources.Cluster for the policies of policies.kyverno.io, and for the
	// schemas of custom kinds; optional. Offline, Kyverno shows them other objects than the rest.
	ForCEL lookup.Cluster
	Limits budget.Limits // the zero value means budget.Default
	// EndAtExcess runs no more policies once one is past its budget, for a caller that then gives up.
	EndAtExcess bool
	// Select leaves out the rules that it refuses. Without it, Admission mode runs the policies
	// that are for admission, Background mode those for background scans, and Offline mode all.
	Select func(*rule.Policy, *rule.Info) bool
}

// Run is one request on its way through the phases, on one goroutine.
type Run struct {
	options    *Options
	sources    lookup.Sources // the options', remembering what this request has resolved
	plan       *plan
	evaluation rule.Evaluation
	budget     budget.Budget
	ended      bool
}

// Start begins to judge a request.
func (e *Engine) Start(ctx context.Context, request *kube.Request, options *Options) *Run {
	run := &Run{options: options, sources: options.Sources.ForRequest(), plan: &e.everything}
	// Values may change a policy's operation, and a trace says why each rule did not match.
	if options.Values == nil && options.Tracer == nil {
		run.plan = e.planFor(request)
	}
	run.evaluation = rule.Evaluation{Settings: options.Settings, Context: ctx, Request: request, Budget: &run.budget, Schemas: cmp.Or(options.ForCEL, options.Sources.Cluster)}
	return run
}

// Results lists what the phases so far have reported, in order.
func (r *Run) Results() []result.Result { return r.evaluation.Results }

// Object is the request's object with the mutations so far.
func (r *Run) Object() *value.Value { return r.evaluation.Request.Object }

// Phase runs one phase of every family, and returns its results.
func (r *Run) Phase(phase result.Phase) []result.Result {
	before := len(r.evaluation.Results)
	for family := range r.plan[phase] {
		r.run(&r.plan[phase][family])
	}
	return r.evaluation.Results[before:]
}

// InCommandLineOrder runs every phase, in the order of Kyverno's CLI.
func (r *Run) InCommandLineOrder() {
	for _, next := range [...]struct {
		family rule.Family
		phase  result.Phase
	}{
		{rule.Classic, result.Mutate},
		{rule.Classic, result.MutateExisting},
		{rule.Classic, result.Verify},
		{rule.Classic, result.Validate},
		{rule.Kubernetes, result.Mutate},
		{rule.CEL, result.Mutate},
		{rule.CEL, result.MutateExisting},
		{rule.Kubernetes, result.Validate},
		{rule.CEL, result.Validate},
		{rule.CEL, result.Generate},
		{rule.Classic, result.Generate},
		{rule.CEL, result.Verify},
		{rule.CEL, result.Delete},
		{rule.Classic, result.Delete},
	} {
		r.run(&r.plan[next.phase][next.family])
	}
}

func (r *Run) run(s *stage) {
	e := &r.evaluation
	always, called := s.steps, s.calledFor(e.Request, 0)
	e.Results = slices.Grow(e.Results, s.rules+len(called))
	for len(always)+len(called) > 0 && !r.ended {
		var step *policyStep
		if len(called) == 0 || len(always) > 0 && always[0].order < called[0].order {
			step, always = &always[0], always[1:]
		} else {
			step, called = called[0], called[1:]
		}
		before := e.Request
		// A mutation may give the object a label that a later policy waits for.
		if r.runWithValues(step); e.Request != before {
			called = s.calledFor(e.Request, step.order+1)
		}
	}
}

func (r *Run) runWithValues(step *policyStep) {
	e, request := &r.evaluation, r.evaluation.Request
	if step.policy.Namespace != "" && step.policy.Namespace != request.Namespace {
		return
	}
	if e.Values == nil {
		r.runPolicy(step)
		return
	}
	given := e.Values.Request(step.policy, request)
	e.Request = given
	r.runPolicy(step)
	// What values gave one policy ends with it, but its mutations stay.
	if e.Request.Object != given.Object {
		request = request.WithObject(e.Request.Object)
	}
	e.Request = request
}

func (r *Run) runPolicy(step *policyStep) {
	e, limits := &r.evaluation, r.options.Limits
	if limits == (budget.Limits{}) {
		limits = budget.Default()
	}
	r.budget.Reset(e.Context, limits)
	e.Policy = step.policy
	e.Sources = r.sources
	if step.policy.Family == rule.CEL {
		e.Sources.Cluster = e.Schemas
	}
	e.Sources = e.Gate().Confine(e.Sources)
	for i := range step.rules {
		one := &step.rules[i]
		if !r.selects(step.policy, one.info) {
			continue
		}
		before := len(e.Results)
		e.Rule, e.Exceptions = one.info, one.exceptions
		evaluate(one.rule, e)
		r.ended = r.ended || r.options.EndAtExcess && r.budget.Err() != nil && slices.ContainsFunc(e.Results[before:], isExcess)
		if step.policy.FirstOnly && slices.ContainsFunc(e.Results[before:], isVerdict) {
			return
		}
	}
}

func (r *Run) selects(policy *rule.Policy, info *rule.Info) bool {
	switch {
	case r.options.Select != nil:
		return r.options.Select(policy, info)
	case r.options.Mode == rule.Admission:
		return policy.Admission
	case r.options.Mode == rule.Background:
		return policy.Background
	default:
		return true
	}
}

func isExcess(answer result.Result) bool { return errors.Is(answer.Err, budget.ErrExceeded) }

func isVerdict(answer result.Result) bool {
	return answer.Outcome == result.Pass || answer.Outcome == result.Fail
}

// evaluate makes a panic that rule's error, so that the other rules and requests go on.
func evaluate(one rule.Rule, e *rule.Evaluation) {
	defer func() {
		if cause := recover(); cause != nil {
			failure := rule.Failure("internal error in usher", fmt.Errorf("%v", cause))
			failure.Enforced = true
			e.Report(failure)
		}
	}()
	one.Evaluate(e)
}
