package pattern

import (
	"cmp"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// status is how a part of the object fares.
type status uint8

const (
	passed       status = iota
	unmet               // a condition does not hold, which outranks the anchors beside it
	inapplicable        // everything below was skipped, which a passing sibling anchor outranks
	mismatched
	forbidden // a negation anchor's field is there
	tooShort  // a list of lists has fewer items than its pattern
)

func (s status) skipped() bool { return s == unmet || s == inapplicable }
func (s status) failed() bool  { return s >= mismatched }

// tally combines the statuses of siblings.
type tally struct {
	failure          status // the first
	applied, skipped bool
}

func (t *tally) add(s status) {
	t.applied = t.applied || s == passed
	t.skipped = t.skipped || s.skipped()
	if s.failed() && t.failure == passed {
		t.failure = s
	}
}

func (t *tally) status() status {
	if t.failure == passed && t.skipped && !t.applied {
		return inapplicable
	}
	return t.failure
}

// walker holds the state of one walk. With only a budget, it allocates nothing.
type walker struct {
	budget *budget.Budget
	err    error // the budget is spent, and the walk's status means nothing

	missedAnchor bool            // some map lacked the key of a () or ^()
	anchorsFound map[string]bool // unless nil: whether any map had each such key

	trace      *trace // nil unless the walk is to explain
	exhaustive bool   // go on after a failure
}

func (w *walker) spend(steps int) bool {
	if w.err == nil {
		w.err = w.budget.Step(steps)
	}
	return w.err == nil
}

func (w *walker) stopsAt(t *tally) bool { return t.failure != passed && !w.exhaustive }

func (w *walker) match(want node, found *value.Value) status {
	mark := w.trace.mark()
	var ending status
	switch want := want.(type) {
	case *scalarNode:
		return w.matchScalar(want, found)
	case *mapNode:
		ending = w.matchMap(want, found)
	case *listNode:
		ending = w.matchList(want, found)
	}
	w.trace.settle(mark, ending)
	return ending
}

func (w *walker) matchItem(want node, list *value.Value, index int) status {
	w.trace.enter(diag.Step{Index: index, IsIndex: true})
	ending := w.match(want, list.Item(index))
	w.trace.leave()
	return ending
}

// matchScalar holds a list's every item against the scalar.
func (w *walker) matchScalar(want *scalarNode, found *value.Value) status {
	if found.Kind() != value.KindList {
		if w.spend(want.cost(found)) && want.accepts(found) {
			return passed
		}
		return w.trace.note(wrongValue, want, found)
	}
	ending := passed
	for i, item := range found.Items() {
		if w.spend(want.cost(item)) && want.accepts(item) {
			continue
		}
		if !w.exhaustive {
			return w.trace.note(wrongValue, want, found)
		}
		w.trace.enter(diag.Step{Index: i, IsIndex: true})
		ending = w.trace.note(wrongValue, want, item)
		w.trace.leave()
	}
	return ending
}

// matchList applies the pattern's first item to every item, except that lists of lists go by position.
func (w *walker) matchList(want *listNode, found *value.Value) status {
	if found.Kind() != value.KindList {
		return w.trace.note(notAList, want, found)
	}
	if len(want.items) == 0 {
		return w.trace.note(emptyPattern, want, found)
	}
	var items tally
	switch first := want.items[0].(type) {
	case *scalarNode:
		return w.matchScalar(first, found)
	case *mapNode:
		for i := 0; i < found.Len() && !w.stopsAt(&items); i++ {
			items.add(w.matchItem(first, found, i))
		}
	case *listNode:
		if found.Len() < len(want.items) {
			return w.trace.note(tooFewItems, want, found)
		}
		for i := 0; i < len(want.items) && !w.stopsAt(&items); i++ {
			items.add(w.matchItem(want.items[i], found, i))
		}
	}
	return items.status()
}

func (w *walker) matchMap(want *mapNode, found *value.Value) status {
	if !w.spend(1+len(want.anchors)+len(want.others)) || found.Kind() != value.KindMap {
		// For a missing map, the fields that it must hold say more than "a map" does.
		if w.exhaustive && found == nil && w.matchMembers(want, nil).failed() {
			return mismatched
		}
		return w.trace.note(notAMap, want, found)
	}
	w.seekAnchors(want, found)
	return w.matchMembers(want, found)
}

func (w *walker) seekAnchors(want *mapNode, found *value.Value) {
	for i := range want.anchors {
		m := &want.anchors[i]
		if m.anchor != Conditional && m.anchor != Existence {
			continue
		}
		present := m.nextPlace(found, 0) >= 0
		w.missedAnchor = w.missedAnchor || !present
		if w.anchorsFound != nil {
			w.anchorsFound[m.key] = w.anchorsFound[m.key] || present
		}
	}
}

func (w *walker) matchMembers(want *mapNode, found *value.Value) status {
	mark := w.trace.mark()
	var members tally
	excused := false
	for i := 0; i < len(want.anchors) && !w.stopsAt(&members); i++ {
		ending := w.matchMember(&want.anchors[i], found)
		excused = excused || (ending == unmet && members.failure == passed)
		if !excused {
			members.add(ending)
		}
	}
	if excused || members.status().skipped() {
		return inapplicable
	}
	w.trace.settle(mark, members.failure)
	for i := 0; i < len(want.others) && !w.stopsAt(&members); i++ {
		ending := w.matchMember(&want.others[i], found)
		if ending.skipped() {
			return cmp.Or(members.failure, ending)
		}
		members.add(ending)
	}
	return members.failure
}
