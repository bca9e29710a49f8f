package classic

import (
	"slices"

	"github.com/robfig/cron/v3"

	"github.com/usher/usher/internal/api"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/lang/condition"
	"github.com/usher/usher/internal/match"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// cleanupRule is the one rule of a cleanup policy. It passes for an object that is to be deleted,
// and fails for any other.
type cleanupRule struct {
	info           rule.Info
	match, exclude *match.Block
	context        []*contextEntry
	conditions     *condition.Set
}

// CompileCleanup compiles a CleanupPolicy or a ClusterCleanupPolicy.
func CompileCleanup(document *value.Value) (*rule.Policy, error) {
	var decoded api.ClusterCleanupPolicy
	if err := value.Decode(document, &decoded); err != nil {
		return nil, err
	}
	c := &compiler{document: document, policy: rule.NewPolicy(document, rule.Classic, decoded.Kind == "CleanupPolicy")}
	c.policy.Source, c.policy.Admission, c.policy.Background = reportSource, false, false
	at, spec, options := c.root().at("spec"), &decoded.Spec, match.Options{SelectsNamespaces: true}
	at.require("match", "schedule")
	at.at("deletionPropagationPolicy").oneOf("Foreground", "Background", "Orphan")
	if _, err := cron.ParseStandard(spec.Schedule); err != nil && spec.Schedule != "" {
		at.at("schedule").fault("not a cron schedule: %w", err)
	}
	checkKinds(at.at("match"), &spec.Match, false)
	if slices.ContainsFunc(append(spec.Match.Filters(), spec.Exclude.Filters()...), func(f api.Filter) bool { return f.NamesUsers() }) {
		at.fault("a cleanup policy has no user to match or exclude")
	}
	compiled := &cleanupRule{
		info: rule.Info{
			Name: decoded.Name, Phase: result.Delete, Position: at.position(),
			Schedule: spec.Schedule, Propagation: spec.DeletionPropagationPolicy,
		},
		match: at.at("match").block(&spec.Match, options), exclude: at.at("exclude").block(spec.Exclude, options),
		context: compileContext(at.at("context"), spec.Context), conditions: at.at("conditions").conditions(),
	}
	if err := c.err(); err != nil {
		return nil, err
	}
	compiled.info.Kinds = compiled.match.Kinds()
	c.policy.Rules = []rule.Rule{compiled}
	return c.policy, nil
}

func (r *cleanupRule) Info() *rule.Info { return &r.info }

func (r *cleanupRule) Covers(route kube.Route) bool { return !route.Payload }

func (r *cleanupRule) Evaluate(e *rule.Evaluation) {
	reason, err := selects(r.match, r.exclude, e.Request)
	doomed := reason == "" && err == nil
	if doomed {
		var verdict condition.Verdict
		verdict, err = rootScope(e, e.Request).with("target", e.Request.Subject()).withContext(r.context).test(r.conditions)
		doomed = verdict.Holds
	}
	switch {
	case err != nil:
		e.Report(rule.Failure("failed to check the object", err))
	case doomed:
		e.Report(result.Result{Outcome: result.Pass, Message: result.Text("resource matched")})
	default:
		e.Report(result.Result{Outcome: result.Fail, Reason: reason, Message: result.Text("resource did not match")})
	}
}
