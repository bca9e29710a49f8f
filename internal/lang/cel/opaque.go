package cel

import (
	"fmt"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// opaque is the part of ref.Val that is the same for every value that converts to nothing.
type opaque struct{ kind *types.Type }

func (o opaque) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("type conversion error from '%s' to '%v'", o.kind, to)
}

func (o opaque) ConvertToType(to ref.Type) ref.Val { return convertToType(o, to) }
func (o opaque) Equal(ref.Val) ref.Val             { return types.False }
func (o opaque) Type() ref.Type                    { return o.kind }
func (o opaque) Value() any                        { return nil }

// convertToType answers type(val), and refuses every real conversion.
func convertToType(val ref.Val, to ref.Type) ref.Val {
	if kind, ok := val.Type().(ref.Val); ok && to == types.TypeType {
		return kind
	}
	if to.TypeName() == val.Type().TypeName() {
		return val
	}
	return types.NewErr("type conversion error from '%s' to '%s'", val.Type().TypeName(), to.TypeName())
}

// constructed is an Object{…} or JSONPatch{…} literal.
type constructed struct {
	typeName string
	fields   map[string]ref.Val
}

func (c *constructed) Get(key ref.Val) ref.Val {
	name, _ := key.(types.String)
	if field, found := c.fields[string(name)]; found {
		return field
	}
	return types.NewErr("no such key: %v", key)
}

func (c *constructed) IsSet(key ref.Val) ref.Val {
	name, _ := key.(types.String)
	return types.Bool(c.fields[string(name)] != nil)
}

func (c *constructed) Equal(other ref.Val) ref.Val {
	twin, ok := other.(*constructed)
	if !ok || twin.typeName != c.typeName || len(twin.fields) != len(c.fields) {
		return types.False
	}
	for name, field := range c.fields {
		if theirs, found := twin.fields[name]; !found || types.Equal(field, theirs) != types.True {
			return types.False
		}
	}
	return types.True
}

func (c *constructed) ConvertToNative(to reflect.Type) (any, error) {
	return types.DefaultTypeAdapter.NativeToValue(c.fields).ConvertToNative(to)
}

func (c *constructed) ConvertToType(to ref.Type) ref.Val { return convertToType(c, to) }
func (c *constructed) IsZeroValue() bool                 { return len(c.fields) == 0 }
func (c *constructed) Type() ref.Type                    { return types.NewObjectType(c.typeName) }
func (c *constructed) Value() any                        { return c.fields }
