package cel

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// meter makes a plan spend the budget. It touches only the steps whose work is not bounded by the
// length of the expression: loops, and calls on or for strings and collections.
type meter struct {
	vocabulary *vocabulary
	checked    *ast.AST
	turns      map[int64]int     // by loop condition: the steps in one turn
	loops      map[int64]ref.Val // by comprehension: the result that one item settles
	nulls      map[int64]*nullComparison
}

func newMeter(vocabulary *vocabulary, checked *ast.AST) *meter {
	m := &meter{vocabulary: vocabulary, checked: checked, turns: map[int64]int{}, loops: map[int64]ref.Val{}, nulls: map[int64]*nullComparison{}}
	ast.PreOrderVisit(checked.Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		if comparison := comparedWithNull(node); comparison != nil {
			m.nulls[node.ID()] = comparison
		}
		if node.Kind() != ast.ComprehensionKind {
			return
		}
		comprehension := node.AsComprehension()
		if comprehension.LoopCondition().AsLiteral() == types.False {
			return // cel.bind, which takes no turn
		}
		steps := 0
		ast.PreOrderVisit(comprehension.LoopStep(), ast.NewExprVisitor(func(ast.Expr) { steps++ }))
		m.turns[comprehension.LoopCondition().ID()] = steps
		m.loops[node.ID()] = nil
		if start, ok := comprehension.AccuInit().AsLiteral().(types.Bool); ok {
			m.loops[node.ID()] = !start
		}
	}))
	return m
}

func (m *meter) decorate(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if _, isAttribute := step.(interpreter.InterpretableAttribute); isAttribute {
		return step, nil
	}
	if steps, found := m.turns[step.ID()]; found {
		return &turn{condition: step, steps: steps}, nil
	}
	if settled, found := m.loops[step.ID()]; found {
		return &loop{InterpretableV2: step, settled: settled}, nil
	}
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall {
		return step, nil
	}
	if comparison := m.nulls[call.ID()]; comparison != nil {
		comparison.InterpretableCall = call
		return comparison, nil
	}
	if price := priceOf(call.Function()); price != nil && !comparesWithConstant(call) {
		bound, found := m.vocabulary.priced[call.OverloadID()]
		if !found {
			bound = m.vocabulary.priced[call.Function()]
		}
		return &pricedCall{InterpretableCall: call, args: call.Args(), price: price, binding: bound}, nil
	}
	switch m.checked.GetType(call.ID()).Kind() {
	case types.StringKind, types.BytesKind, types.ListKind, types.DynKind:
		return &buildingCall{call}, nil
	default:
		return step, nil
	}
}

// comparesWithConstant spots the commonest calls of all, whose work the constant bounds.
func comparesWithConstant(call interpreter.InterpretableCall) bool {
	if name := call.Function(); name != operators.Equals && name != operators.NotEquals && name != operators.In {
		return false
	}
	_, constant := call.Args()[1].(interpreter.InterpretableConst)
	return constant
}

// turn is a loop's condition, which also ends the loop when the budget is spent.
type turn struct {
	condition interpreter.InterpretableV2
	steps     int
}

func (t *turn) ID() int64 { return t.condition.ID() }

func (t *turn) Eval(bindings interpreter.Activation) ref.Val {
	return t.Exec(interpreter.AsFrame(bindings))
}

func (t *turn) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	if !scopeOf(frame).step(t.steps) {
		return types.False
	}
	return t.condition.Exec(frame)
}

// buildingCall pays afterwards for a result that is at most a few times the size of its arguments.
type buildingCall struct{ interpreter.InterpretableCall }

// smallResult is the size up to which a result is covered by the step that made it.
const smallResult = 64

func (c *buildingCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := c.InterpretableCall.Exec(frame)
	size := textSize(result)
	if list, ok := result.(traits.Lister); ok && c.Function() != "dyn" {
		size = length(list) * itemBytes
	}
	if size > smallResult {
		if scope := scopeOf(frame); !scope.allocate(size) {
			return types.WrapErr(scope.fatal)
		}
	}
	return result
}

// pricedCall pays before it runs, since its work or its result can far outgrow its arguments.
type pricedCall struct {
	interpreter.InterpretableCall
	args    []interpreter.InterpretableV2
	price   price
	binding binding
}

func (c *pricedCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(c.args))
	for i, arg := range c.args {
		if args[i] = arg.Exec(frame); types.IsError(args[i]) {
			return args[i]
		}
	}
	scope := scopeOf(frame)
	if scope.fatal == nil {
		scope.fatal = c.price(args, scope.Budget)
	}
	if scope.fatal != nil {
		return types.WrapErr(scope.fatal)
	}
	return c.binding(args)
}
