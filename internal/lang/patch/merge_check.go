package patch

import (
	"github.com/usher/usher/internal/lang/pattern"
	"github.com/usher/usher/internal/value"
)

// answer is what a patch's conditions make of a part of the object.
type answer uint8

const (
	met         answer = iota
	unmet              // cancels the nearest enclosing list item, or else the patch
	globalUnmet        // cancels the patch, unless another item of the list meets it
)

func (m *merger) check(patch *node, current *value.Value) answer {
	if !m.spend(1 + len(patch.guards)) {
		return unmet
	}
	for i := range patch.guards {
		if found := m.checkGuard(&patch.guards[i], current.Get(patch.guards[i].name)); found != met {
			return found
		}
	}
	for _, selector := range patch.selectors {
		if selector.global && m.noItemMeets(selector, current) {
			return globalUnmet
		}
	}
	return met
}

func (m *merger) checkGuard(g *guard, field *value.Value) answer {
	if g.anchor.IsCondition() && (field.IsNull() || g.patch == nil && !m.holds(g.condition, field)) {
		if g.anchor == pattern.Global {
			return globalUnmet
		}
		return unmet
	}
	if g.patch == nil || !g.when.applies(field) {
		return met
	}
	return m.check(g.patch, field)
}

func (m *merger) holds(condition pattern.Condition, field *value.Value) bool {
	holds, err := condition.Holds(m.budget, field)
	if m.err == nil {
		m.err = err
	}
	return holds
}

// noItemMeets reports whether a global condition fails on some item, and no item meets the selector.
func (m *merger) noItemMeets(selector *node, list *value.Value) bool {
	if list.IsNull() {
		return m.check(selector, nil) == globalUnmet
	}
	failed := false
	for _, item := range list.Items() {
		found := m.check(selector, item)
		if found == met {
			return false
		}
		failed = failed || found == globalUnmet
	}
	return failed
}
