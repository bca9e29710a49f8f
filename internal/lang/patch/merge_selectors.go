package patch

import (
	"slices"

	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/value"
)

// nameKey is the field without which an anchored list item does not touch an item of the object.
const nameKey = "name"

// editSelected applies each anchored item of the patch, in place, to the named items that meet its
// conditions. It gives the items afterwards, with nil for a deleted one, or nil when none changed.
func (m *merger) editSelected(patch *node, existing []*value.Value, schema *kube.MergeSchema) (selected []*value.Value, added []*node) {
	for _, selector := range patch.selectors {
		if selector.global || !m.spend(len(existing)) {
			continue
		}
		var namesake *value.Value
		for i, item := range existing {
			switch name := item.Get(nameKey); {
			case name.IsNull() || m.check(selector, item) != met:
			case !namesAnother(selector, item, schema):
				selected = m.editItem(selector, existing, selected, i, schema)
			case namesake == nil:
				namesake = name
			}
		}
		if namesake != nil {
			added = append(added, m.newNamesake(selector, namesake, existing, schema)...)
		}
	}
	return selected, added
}

func (m *merger) editItem(selector *node, existing, selected []*value.Value, place int, schema *kube.MergeSchema) []*value.Value {
	item := existing[place]
	if selected != nil {
		item = selected[place]
	}
	if item == nil {
		return selected
	}
	edited, _ := m.merge(selector, item, schema)
	if edited != nil {
		edited = unlessEqual(item, edited.With(nameKey, item.Get(nameKey)))
	}
	if edited != item {
		if selected == nil {
			selected = slices.Clone(existing)
		}
		selected[place] = edited
	}
	return selected
}

// namesAnother reports whether a selector sets a merge key, such as mountPath, that is not the item's.
func namesAnother(selector *node, item *value.Value, schema *kube.MergeSchema) bool {
	if schema == nil || schema.Key == "" || schema.Key == nameKey || selector.source.Get(schema.Key) == nil {
		return false
	}
	return !value.Equal(selector.source.Get(schema.Key), item.Get(schema.Key))
}

// newNamesake is the new item that such a selector stands for, unless its key is taken.
func (m *merger) newNamesake(selector *node, name *value.Value, existing []*value.Value, schema *kube.MergeSchema) []*node {
	if slices.ContainsFunc(existing, func(item *value.Value) bool { return !namesAnother(selector, item, schema) }) {
		return nil
	}
	item, _ := m.merge(selector, nil, schema)
	if item == nil {
		return nil
	}
	return []*node{{source: item.With(nameKey, name), literal: true}}
}
