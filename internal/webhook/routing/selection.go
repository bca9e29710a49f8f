// Package routing decides which webhooks the API server calls for which policies, and registers them.
//
// A webhook's path lists its policies. So the API server's own copy of the configuration says which
// call judges a policy, and one that moves between webhooks is never judged twice, nor by neither.
package routing

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"

	"github.com/usher/usher/internal/engine"
	"github.com/usher/usher/internal/policy/rule"
)

// mostSelections bounds a cache whose keys come from requests.
const mostSelections = 1024

// idOf stands for a policy in a path, where a namespace and a name together may not fit.
func idOf(policy *rule.Policy) string {
	sum := sha256.Sum256([]byte(policy.Ref.String()))
	return hex.EncodeToString(sum[:8])
}

// Selects reports whether a call with the selection is for a policy.
func Selects(selection string, policy *rule.Policy) bool {
	return policy.Admission && (selection == "" || strings.Contains(selection, idOf(policy)))
}

// Selector finds the policies of one engine that a webhook's path lists.
type Selector struct {
	Engine *engine.Engine

	mu    sync.RWMutex
	known map[string]func(*rule.Policy, *rule.Info) bool
}

// NewSelector makes a selector for an engine.
func NewSelector(current *engine.Engine) *Selector {
	return &Selector{Engine: current, known: map[string]func(*rule.Policy, *rule.Info) bool{}}
}

// Select gives the engine's Select option. The empty selection leaves the choice to the engine.
func (s *Selector) Select(selection string) func(*rule.Policy, *rule.Info) bool {
	if selection == "" {
		return nil
	}
	s.mu.RLock()
	selects := s.known[selection]
	s.mu.RUnlock()
	if selects != nil {
		return selects
	}
	listed, chosen := map[string]bool{}, map[*rule.Policy]bool{}
	for id := range strings.SplitSeq(selection, "/") {
		listed[id] = true
	}
	for _, policy := range s.Engine.Policies() {
		if policy.Admission && listed[idOf(policy)] {
			chosen[policy] = true
		}
	}
	selects = func(policy *rule.Policy, _ *rule.Info) bool { return chosen[policy] }
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.known) < mostSelections && len(chosen) > 0 {
		s.known[strings.Clone(selection)] = selects
	}
	return selects
}
