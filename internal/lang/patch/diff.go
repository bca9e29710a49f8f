package patch

import (
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// Diff is a small JSON Patch that turns one value into the other. It never enters a subtree that
// they share, so its cost follows the size of the change.
func Diff(before, after *value.Value) []Operation {
	var d differ
	d.compare(before, after)
	return d.operations
}

type differ struct {
	path       diag.Path
	operations []Operation
}

func (d *differ) compare(before, after *value.Value) {
	switch {
	case before == after:
	case before.Kind() == value.KindMap && after.Kind() == value.KindMap:
		d.compareMaps(before, after)
	case before.Kind() == value.KindList && after.Kind() == value.KindList:
		d.compareLists(before.Items(), after.Items())
	case !value.Equal(before, after):
		d.operations = append(d.operations, Operation{Op: OpReplace, Path: d.path.Pointer(), Value: after})
	}
}

// compareAt compares two children, of which one may be absent.
func (d *differ) compareAt(step diag.Step, before, after *value.Value) {
	d.path = append(d.path, step)
	switch {
	case before == nil:
		d.operations = append(d.operations, Operation{Op: OpAdd, Path: d.path.Pointer(), Value: after})
	case after == nil:
		d.operations = append(d.operations, Operation{Op: OpRemove, Path: d.path.Pointer()})
	default:
		d.compare(before, after)
	}
	d.path = d.path[:len(d.path)-1]
}

func (d *differ) compareMaps(before, after *value.Value) {
	for _, field := range before.Fields() {
		if after.IndexOf(field.Key) < 0 {
			d.compareAt(diag.Step{Key: field.Key}, field.Value, nil)
		}
	}
	for _, field := range after.Fields() {
		if old := before.Get(field.Key); old != field.Value {
			d.compareAt(diag.Step{Key: field.Key}, old, field.Value)
		}
	}
}

// compareLists pairs the items in one pass. While one list has more left than the other, an item
// of it that is unlike its counterpart counts as added or removed.
func (d *differ) compareLists(before, after []*value.Value) {
	for index := 0; len(before) > 0 || len(after) > 0; {
		step := diag.Step{Index: index, IsIndex: true}
		switch {
		case len(before) > len(after) && !startAlike(after, before):
			d.compareAt(step, before[0], nil)
			before = before[1:]
		case len(after) > len(before) && !startAlike(before, after):
			d.compareAt(step, nil, after[0])
			after, index = after[1:], index+1
		default:
			d.compareAt(step, before[0], after[0])
			before, after, index = before[1:], after[1:], index+1
		}
	}
}

func startAlike(shorter, longer []*value.Value) bool {
	if len(shorter) == 0 {
		return false
	}
	if name := shorter[0].Get("name"); name != nil {
		return value.Equal(name, longer[0].Get("name"))
	}
	return value.Equal(shorter[0], longer[0])
}
