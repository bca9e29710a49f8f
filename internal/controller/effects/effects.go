// Package effects performs what generate and mutate-existing rules ask for.
//
// The leader watches the triggers, the generated objects and what the rules read, and keeps no queue
// in the cluster. What a restart needs is a stamp on each generated object, and one record of how far
// the triggers have been handled. Only a rule that needs the request itself acts on the webhook's word.
package effects

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/usher/usher/internal/controller"
	"github.com/usher/usher/internal/controller/events"
	"github.com/usher/usher/internal/controller/loop"
	"github.com/usher/usher/internal/controller/reports"
	"github.com/usher/usher/internal/controller/rights"
	"github.com/usher/usher/internal/controller/survey"
	"github.com/usher/usher/internal/engine"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// reviewPatience is how long a reviewed request is waited for, and its effects are tried.
const reviewPatience = 30 * time.Second

// Controller performs the effects.
type Controller struct {
	host    *controller.Host
	rights  *rights.Checker
	reports *reports.Controller // nil when there are no reports
	period  time.Duration
	backlog *loop.Backlog
	own     *ownWrites
	writes  *prometheus.CounterVec

	term     atomic.Pointer[leader] // nil on a follower
	prepared loop.Signal            // raised when the leader watches what a new set of policies needs
	reviewed atomic.Pointer[plan]

	mu      sync.Mutex
	refused map[string][]need // by policy UID: the writes that the API server has forbidden
}

// New makes the controller. Everything that is kept in line is checked again once a period.
func New(host *controller.Host, checker *rights.Checker, reporter *reports.Controller, period time.Duration) *Controller {
	c := &Controller{
		host: host, rights: checker, reports: reporter, period: period,
		backlog: loop.NewBacklog(host.Log), own: newOwnWrites(), refused: map[string][]need{},
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "usher_effect_writes_total", Help: "Writes by generate and mutate-existing rules.",
		}, []string{"verb"}),
	}
	host.Metrics.MustRegister(c.writes, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "usher_effect_queue_length", Help: "Triggers whose effects are yet to be performed.",
	}, func() float64 {
		if l := c.term.Load(); l != nil {
			return float64(l.jobs.Len())
		}
		return 0
	}))
	return c
}

// cause is why a rule is run for a trigger.
type cause uint8

const (
	live   cause = iota // the trigger has just changed
	missed              // it may have changed unseen, or the rule is for existing triggers
	drift               // a generated object, or something that the rule read, has changed
	resync              // nothing is known to have changed
)

// occasion is one reason to run a rule for a trigger. Drift and resync have no operation and no objects.
type occasion struct {
	cause       cause
	operation   kube.Operation
	object, old *value.Value
	// mutated holds the targets that are done, so that another try does not patch them twice.
	mutated  map[survey.Object]bool
	failures int
}

// failed counts a failure, and reports whether it is the one to tell of. The first few are usually
// conflicts, or a namespace that is just being created.
func (o *occasion) failed() bool {
	o.failures++
	return o.failures == 4
}

// task is one rule at work for one trigger.
type task struct {
	*Controller
	*effect
	leader  *leader // nil for a reviewed request
	trigger survey.Object
	witness survey.Witness
	// stored is the trigger's UID, for its report. It is empty when the trigger is gone.
	stored string
}

// request is the occasion's request. On a deletion, rules see the old object as the object too.
func (t *task) request(ctx context.Context, operation kube.Operation, object, old *value.Value) *kube.Request {
	request := survey.Request(ctx, t.host.Client, t.trigger.Resource, operation, object)
	if operation == kube.Delete {
		request.Object = request.OldObject
	} else if old != nil {
		request.OldObject = old.WithoutNulls()
	}
	return request
}

// evaluate runs the rule on what the API server holds now, and never on a cache.
func (t *task) evaluate(ctx context.Context, request *kube.Request) []result.Result {
	sources := t.host.Sources
	sources.Cluster = t.host.Client
	options := engine.Options{Settings: rule.Settings{Mode: rule.Background}, Sources: t.witness.Observe(sources)}
	if request.Review != nil {
		options.Mode = rule.Admission
	}
	// Whether a rule of a FirstOnly policy runs depends on those before it.
	options.Select = func(policy *rule.Policy, info *rule.Info) bool {
		return policy == t.policy && (info.Name == t.id.Rule || policy.FirstOnly)
	}
	results := t.engine.Start(ctx, request, &options).Phase(t.info.Phase)
	return slices.DeleteFunc(results, func(found result.Result) bool { return t.policy.FirstOnly && found.Rule != t.id.Rule })
}

// erred tells of a rule that could not be evaluated. It returns an error if another try may go better.
func (t *task) erred(found *result.Result) error {
	err := errors.New(found.Text())
	if t.witness.Failure != nil {
		return errors.Join(err, t.witness.Failure)
	}
	if t.witness.Asked && !t.info.Synchronize {
		return err // what it looked for may be about to be created
	}
	t.complain(err)
	return nil
}

// complain writes an Event on the policy. A cause may quote any field of a Secret, so that is left out.
func (t *task) complain(cause error) {
	message := fmt.Sprintf("policy %s/%s cannot %s for %s", t.policy.Name, t.id.Rule, t.info.Phase, t.trigger.Ref())
	if t.trigger.Kind != "Secret" && !t.readSecrets() {
		message += ": " + cause.Error()
	}
	component := "kyverno-mutate"
	if t.info.Phase == result.Generate {
		component = "kyverno-generate"
	}
	t.host.Log.Warn(message)
	t.host.Events.Record(events.Event{
		Regarding: events.Object{Ref: t.policy.Ref, UID: t.policy.UID}, Related: events.Object{Ref: t.trigger.Ref()},
		Component: component, Reason: "PolicyError", Action: "None", Message: message, Warning: true,
	})
}

func (t *task) readSecrets() bool {
	for _, read := range t.witness.Reads {
		if read.Resource.Resource == "secrets" {
			return true
		}
	}
	return false
}

// perform runs the rule once for a request, with no thought for what it did before.
func (t *task) perform(ctx context.Context, request *kube.Request, why *occasion) error {
	if t.host.Excludes(request) {
		return nil
	}
	if t.info.Phase == result.MutateExisting {
		return t.mutate(ctx, request, why)
	}
	_, err := t.generate(ctx, request, t.evaluate(ctx, request), why.cause)
	return err
}

// Admitted implements controller.Listener, for what no watch shows: who sent a request, and requests
// for subresources.
func (c *Controller) Admitted(admission controller.Admission) {
	request, set := admission.Request, c.host.Policies.Current()
	if admission.Mutating || !set.Engine.Concerns(request, result.Generate) && !set.Engine.Concerns(request, result.MutateExisting) {
		return
	}
	current := c.reviewed.Load()
	if current == nil || current.set != set {
		current = newPlan(set)
		c.reviewed.Store(current)
	}
	isOwn := request.User != nil && request.User.Username == c.host.Username
	for _, one := range current.effects {
		if (one.needsSender || request.Subresource != "") && admission.Selects(one.policy) && one.takes(request.Operation, isOwn) &&
			slices.ContainsFunc(one.rules, func(part rule.Rule) bool { return part.Covers(request.Route) }) {
			c.followUp(one, *request)
		}
	}
}

func (c *Controller) followUp(one *effect, request kube.Request) {
	reviewed, why := time.Now(), &occasion{cause: live}
	c.backlog.Add(reviewPatience, func(ctx context.Context) error {
		stored, err := survey.Confirm(ctx, c.host.Client, &request, reviewed)
		if err != nil {
			return err
		}
		t := &task{Controller: c, effect: one, trigger: survey.Object{
			Resource: kube.Resource{GroupVersionKind: request.Kind, Plural: request.Resource.Resource}, Namespace: request.Namespace, Name: request.Name,
		}}
		switch {
		case request.Operation == kube.Delete:
			request.Object = request.OldObject
		case request.Subresource == "":
			request.Object, t.trigger.Name, t.stored = stored.WithoutNulls(), kube.RefOf(stored).Name, survey.UID(stored)
		}
		request.Namespaces = func(name string) (*value.Value, error) { return c.host.Mirror.Namespace(ctx, name) }
		if err = t.perform(ctx, &request, why); err != nil && why.failed() {
			t.complain(err)
		}
		return err
	})
}
