// Package engine runs compiled policies on requests. It returns their effects, and performs none.
package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
)

// Engine is a fixed set of policies and exceptions, safe for concurrent use. Making one compiles
// nothing, so a change of policies makes a new one.
type Engine struct {
	policies   []*rule.Policy
	namespaces map[string]bool // those with policies of their own
	everything plan
	plans      atomic.Pointer[map[planKey]*plan]
}

type planKey struct {
	route     kube.Route
	namespace string // empty unless that namespace has policies
}

// mostPlans bounds the index, whose keys come from requests.
const mostPlans = 4096

// New makes an engine. Within a family, policies run in the order given.
func New(policies []*rule.Policy, exceptions []rule.Exception) *Engine {
	engine := &Engine{policies: slices.Clone(policies), namespaces: map[string]bool{}}
	engine.plans.Store(&map[planKey]*plan{})
	slices.SortStableFunc(engine.policies, func(a, b *rule.Policy) int { return cmp.Compare(a.Family, b.Family) })
	for _, policy := range engine.policies {
		if policy.Namespace != "" {
			engine.namespaces[policy.Namespace] = true
		}
		for _, one := range policy.Rules {
			step := ruleStep{rule: one, info: one.Info()}
			for _, exception := range exceptions {
				if exception.Names(policy, step.info.Name) {
					step.exceptions = append(step.exceptions, exception)
				}
			}
			engine.everything[step.info.Phase][policy.Family].add(policy, step)
		}
	}
	return engine
}

// Policies lists the engine's policies. Callers must not write to it.
func (e *Engine) Policies() []*rule.Policy { return e.policies }

// Concerns reports whether any rule of the phase may match the request.
func (e *Engine) Concerns(request *kube.Request, phase result.Phase) bool {
	return e.planFor(request).has(phase)
}

// HasPhase reports whether any rule at all belongs to a phase.
func (e *Engine) HasPhase(phase result.Phase) bool { return e.everything.has(phase) }

func (e *Engine) planFor(request *kube.Request) *plan {
	key := planKey{route: request.Route}
	if e.namespaces[request.Namespace] {
		key.namespace = request.Namespace
	}
	known := e.plans.Load()
	if found := (*known)[key]; found != nil {
		return found
	}
	made := e.narrow(key)
	// Readers never wait. A plan that loses the race to be stored is made again next time.
	if len(*known) < mostPlans {
		grown := maps.Clone(*known)
		grown[key.owned()] = made
		e.plans.CompareAndSwap(known, &grown)
	}
	return made
}

func (e *Engine) narrow(key planKey) *plan {
	var narrowed plan
	for phase := range narrowed {
		for family := range narrowed[phase] {
			narrowed[phase][family] = e.everything[phase][family].narrow(key)
		}
	}
	return &narrowed
}

// owned copies the key's strings, which are slices of a whole document's text.
func (k planKey) owned() planKey {
	kind, resource := &k.route.Kind, &k.route.Resource
	for _, text := range []*string{
		&kind.Group, &kind.Version, &kind.Kind, &resource.Group, &resource.Version, &resource.Resource,
		&k.route.Subresource, (*string)(&k.route.Operation), &k.namespace,
	} {
		*text = strings.Clone(*text)
	}
	return k
}
