package cel

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// nullComparison is object.a.b == null, or its negation. Objects reach CEL without their null
// fields, so that would be an error even for a field that the API server shows as null.
type nullComparison struct {
	interpreter.InterpretableCall
	binding string
	keys    []string
}

// comparedWithNull is nil for any other node.
func comparedWithNull(node ast.Expr) *nullComparison {
	call := node.AsCall()
	if name := call.FunctionName(); name != operators.Equals && name != operators.NotEquals {
		return nil
	}
	field, other := call.Args()[0], call.Args()[1]
	if field.AsLiteral() == types.NullValue {
		field, other = other, field
	}
	var keys []string
	for ; field.Kind() == ast.SelectKind; field = field.AsSelect().Operand() {
		keys = append([]string{field.AsSelect().FieldName()}, keys...)
	}
	if binding := field.AsIdent(); other.AsLiteral() == types.NullValue && keys != nil && (binding == "object" || binding == "oldObject") {
		return &nullComparison{binding: binding, keys: keys}
	}
	return nil
}

func (n *nullComparison) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := n.InterpretableCall.Exec(frame)
	if !types.IsError(result) {
		return result
	}
	if request := scopeOf(frame).Request; request != nil && request.ShowsNull(n.binding, n.keys) {
		return types.Bool(n.Function() == operators.Equals)
	}
	return result
}
