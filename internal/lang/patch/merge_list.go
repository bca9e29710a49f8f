package patch

import (
	"slices"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/value"
)

func (m *merger) mergeList(patch *node, current *value.Value, schema *kube.MergeSchema) (next *value.Value, speaks bool) {
	merged := schema != nil && schema.Merged
	existing := current.Items()
	if !m.spend(len(existing) + len(patch.items)) {
		return current, false
	}
	selected, given := m.editSelected(patch, existing, schema)
	given = slices.DeleteFunc(append(slices.Clone(patch.items), given...), saysNothing)
	speaks = len(given) > 0 || patch.source.Len() == 0 || patch.directive != noDirective
	if speaks || len(patch.selectors) > 0 {
		m.expect(patch, current)
	}

	var items []*value.Value
	switch {
	case !speaks && selected == nil:
		return current, false
	case speaks && (!merged && patch.directive != mergeDirective || patch.directive == replaceDirective):
		items = append(m.newItems(given, schema), changedOf(selected, existing)...)
	case !merged && speaks:
		m.fail(patch, "this list has no merge key, so it can only be replaced")
	case selected == nil:
		items = m.mergeByKey(given, existing, schema)
	default:
		items = m.mergeByKey(given, slices.DeleteFunc(selected, isNil), schema)
	}
	if current.IsNull() {
		return patch.source.WithItems(items), true
	}
	return unlessEqual(current, current.WithItems(items)), true
}

func isNil(item *value.Value) bool { return item == nil }

// saysNothing reports whether a patch without anchors holds only empty maps.
func saysNothing(patch *node) bool {
	switch {
	case patch.literal || patch.directive != noDirective || patch.source.IsNull():
		return false
	case patch.source.Kind() == value.KindList:
		return !slices.ContainsFunc(patch.items, func(item *node) bool { return !saysNothing(item) })
	default:
		return !slices.ContainsFunc(patch.edits, func(field edit) bool { return !saysNothing(field.patch) })
	}
}

func changedOf(selected, existing []*value.Value) (changed []*value.Value) {
	for i, item := range selected {
		if item != nil && item != existing[i] {
			changed = append(changed, item)
		}
	}
	return changed
}

func (m *merger) newItems(given []*node, schema *kube.MergeSchema) []*value.Value {
	items := make([]*value.Value, 0, len(given))
	for _, patch := range given {
		if patch.directive == deleteDirective && (schema == nil || !schema.Merged) {
			m.fail(patch, "this list has no merge key, so select the item to delete with an anchor: (name)")
		}
		if patch.source.IsNull() {
			items = append(items, patch.source)
		} else if item, _ := m.merge(patch, nil, schema); item != nil {
			items = append(items, item)
		}
	}
	return items
}
