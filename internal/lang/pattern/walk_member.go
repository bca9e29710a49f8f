package pattern

import (
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// nextPlace is the place of the first field that the member names, from a place on; or -1.
func (m *member) nextPlace(parent *value.Value, from int) int {
	if m.wildcard == nil {
		return parent.IndexOf(m.name)
	}
	fields := parent.Fields()
	for i := from; i < len(fields); i++ {
		if m.wildcard.Match(fields[i].Key) {
			return i
		}
	}
	return -1
}

func (w *walker) matchMember(m *member, parent *value.Value) status {
	if m.wildcard == nil {
		return w.matchField(m, m.name, parent.Get(m.name))
	}
	next := m.nextPlace(parent, 0)
	if !w.spend(parent.Len()) || next < 0 {
		return w.matchField(m, m.name, nil)
	}
	mark := w.trace.mark()
	first := passed
	for ; next >= 0; next = m.nextPlace(parent, next+1) {
		field := parent.Fields()[next]
		ending := w.matchField(m, field.Key, field.Value)
		if ending == passed && m.anyKey {
			w.trace.settle(mark, passed)
			return passed
		}
		if first == passed {
			first = ending
		}
	}
	return first
}

// matchField judges one field, which is nil when it is absent.
func (w *walker) matchField(m *member, name string, found *value.Value) status {
	w.trace.enter(diag.Step{Key: name})
	ending := passed
	switch {
	case m.anchor == Plain && m.want.written().Text() == "*":
		if found.IsNull() {
			ending = w.trace.note(missingField, m.want, found)
		}
	case m.anchor == Conditional && found == nil:
		ending = w.trace.note(missingCondition, m.want, found)
	case m.anchor != Plain && found == nil:
	case m.anchor == Negation:
		ending = w.trace.note(forbiddenField, m.want, found)
	case m.anchor == Existence:
		ending = w.matchExistence(m.want, found)
	case m.anchor.IsCondition():
		ending = w.matchCondition(m, found)
	default:
		ending = w.match(m.want, found)
	}
	w.trace.leave()
	return ending
}

func (w *walker) matchCondition(m *member, found *value.Value) status {
	mark, exhaustive := w.trace.mark(), w.exhaustive
	w.exhaustive = false
	ending := w.match(m.want, found)
	w.exhaustive = exhaustive
	if ending == passed {
		return passed
	}
	w.trace.excuse(mark, m.anchor)
	return unmet
}

// matchExistence wants, for each item of the pattern, some item of the list that passes it.
func (w *walker) matchExistence(want node, found *value.Value) status {
	if found.Kind() != value.KindList {
		return w.trace.note(existenceNeedsList, want, found)
	}
	list, isList := want.(*listNode)
	if !isList {
		return w.trace.note(existenceNotList, want, found)
	}
	var items tally
	for i := 0; i < len(list.items) && !w.stopsAt(&items); i++ {
		if item, isMap := list.items[i].(*mapNode); !isMap {
			items.add(w.trace.note(existenceNotMap, want, found))
		} else if !w.somePasses(item, found.Items()) {
			items.add(w.trace.note(noSuchItem, item, found))
		}
	}
	return items.failure
}

func (w *walker) somePasses(want node, items []*value.Value) bool {
	trace, exhaustive := w.trace, w.exhaustive
	w.trace, w.exhaustive = nil, false
	passes := false
	for i := 0; i < len(items) && !passes; i++ {
		passes = w.match(want, items[i]) == passed
	}
	w.trace, w.exhaustive = trace, exhaustive
	return passes
}
