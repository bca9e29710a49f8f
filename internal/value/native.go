package value

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Native copies the value into the maps, slices, int64s and float64s that unstructured objects hold.
func (v *Value) Native() any {
	switch v.Kind() {
	case KindBool:
		return v.Bool()
	case KindInt:
		return v.Int()
	case KindFloat:
		return v.Float()
	case KindString:
		return v.Text()
	case KindList:
		items := make([]any, v.Len())
		for i, item := range v.Items() {
			items[i] = item.Native()
		}
		return items
	case KindMap:
		fields := make(map[string]any, v.Len())
		for _, field := range v.Fields() {
			fields[field.Key] = field.Value.Native()
		}
		return fields
	default:
		return nil
	}
}

// From makes a value of anything that encoding/json can write. A Go map's keys are sorted.
func From(native any) (*Value, error) {
	switch typed := native.(type) {
	case nil:
		return Null(), nil
	case *Value:
		return typed.orNull(), nil
	case bool:
		return Bool(typed), nil
	case int64:
		return Int(typed), nil
	case float64:
		return Float(typed), nil
	case string:
		return String(typed), nil
	case []any:
		return fromItems(typed)
	case map[string]any:
		return fromFields(typed)
	}
	encoded, err := json.Marshal(native)
	if err != nil {
		return nil, fmt.Errorf("cannot use %T as a value: %w", native, err)
	}
	return ParseJSON(string(encoded))
}

func (v *Value) orNull() *Value {
	if v == nil {
		return Null()
	}
	return v
}

func fromItems(natives []any) (*Value, error) {
	items := make([]*Value, len(natives))
	for i, native := range natives {
		item, err := From(native)
		if err != nil {
			return nil, err
		}
		items[i] = item
	}
	return List(items...), nil
}

func fromFields(natives map[string]any) (*Value, error) {
	fields := make([]Field, 0, len(natives))
	for _, key := range slices.Sorted(maps.Keys(natives)) {
		child, err := From(natives[key])
		if err != nil {
			return nil, err
		}
		fields = append(fields, Field{Key: key, Value: child})
	}
	return Map(fields...), nil
}

// DeepCopy lets generated code copy structs that hold values. Values are immutable, so it shares.
func (v *Value) DeepCopy() *Value { return v }

// DeepCopyInto is DeepCopy's counterpart in generated code.
func (v *Value) DeepCopyInto(out *Value) { *out = *v }
