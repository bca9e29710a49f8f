package value

import "github.com/usher/usher/internal/diag"

// At follows map keys, and is nil when one is missing.
func (v *Value) At(keys ...string) *Value {
	for _, key := range keys {
		v = v.Get(key)
	}
	return v
}

// Item is a list's item, or nil when the index is out of range.
func (v *Value) Item(index int) *Value {
	if items := v.Items(); index >= 0 && index < len(items) {
		return items[index]
	}
	return nil
}

// Follow is the value at a path, or nil.
func (v *Value) Follow(path diag.Path) *Value {
	for _, step := range path {
		v = v.child(step)
	}
	return v
}

func (v *Value) child(step diag.Step) *Value {
	if step.IsIndex {
		return v.Item(step.Index)
	}
	return v.Get(step.Key)
}

// PositionOf is where the field at a path was written. For a field that is absent, it is the nearest
// enclosing field's position: the place to add it.
func (v *Value) PositionOf(path diag.Path) diag.Position {
	nearest := v.Position()
	for _, step := range path {
		v = v.child(step)
		nearest = v.Position().Or(nearest)
	}
	return nearest
}

// Locate gives each of err's faults that has only a path its position in the document.
func Locate(document *Value, err error) error {
	return diag.Rewrite(err, func(fault *diag.Error) {
		fault.Position = fault.Position.Or(document.PositionOf(fault.Path))
	})
}

// Keys lists a map's keys in order.
func (v *Value) Keys() []string {
	keys := make([]string, len(v.Fields()))
	for i, field := range v.Fields() {
		keys[i] = field.Key
	}
	return keys
}

// Equal compares content. Positions and key order do not count, and 1 equals 1.0.
func Equal(a, b *Value) bool {
	if a == b {
		return true
	}
	if a.Kind() != b.Kind() {
		return a.IsNumber() && b.IsNumber() && a.Float() == b.Float()
	}
	switch a.Kind() {
	case KindBool:
		return a.Bool() == b.Bool()
	case KindInt:
		return a.Int() == b.Int()
	case KindFloat:
		return a.Float() == b.Float()
	case KindString:
		return a.Text() == b.Text()
	case KindList:
		return equalItems(a.Items(), b.Items())
	case KindMap:
		return equalFields(a, b)
	default:
		return true
	}
}

func equalItems(a, b []*Value) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if !Equal(a[i], b[i]) {
			return false
		}
	}
	return true
}

func equalFields(a, b *Value) bool {
	if a.Len() != b.Len() {
		return false
	}
	for _, field := range a.Fields() {
		i := b.IndexOf(field.Key)
		if i < 0 || !Equal(field.Value, b.Fields()[i].Value) {
			return false
		}
	}
	return true
}
