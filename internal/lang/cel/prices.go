package cel

import (
	"errors"
	"math"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/value"
)

const (
	itemBytes    = 16 // what a list holds for one item
	bytesPerStep = 32 // how much text one step reads
)

// price spends what a call with these arguments will take.
type price func(args []ref.Val, spending *budget.Budget) error

// binding is a function's implementation.
type binding func(args []ref.Val) ref.Val

// priceOf is nil for a function whose work is linear in the top level of its arguments.
func priceOf(function string) price {
	switch function {
	case operators.Add:
		return priceSum
	case operators.Equals, operators.NotEquals, operators.In, "flatten", "format", "indexOf", "lastIndexOf", "json.encode":
		return priceWalk
	case "distinct", "sets.contains", "sets.equivalent", "sets.intersects":
		return pricePairs
	case "matches", "find", "findAll", "regex.extract", "regex.extractAll":
		return priceSearch
	case "replace":
		return priceReplace
	case "regex.replace":
		return priceRegexReplace
	case "join":
		return priceJoin
	default:
		return nil
	}
}

func priceSum(args []ref.Val, spending *budget.Budget) error {
	size := textSize(args[0]) + textSize(args[1]) + length(args[1])*itemBytes
	if _, growsInPlace := args[0].(traits.MutableLister); !growsInPlace {
		size += length(args[0]) * itemBytes
	}
	return spending.Allocate(size)
}

func priceWalk(args []ref.Val, spending *budget.Budget) error {
	for _, arg := range args {
		if err := weigh(arg, spending); err != nil {
			return err
		}
	}
	return nil
}

func pricePairs(args []ref.Val, spending *budget.Budget) error {
	if err := spending.Step(product(length(args[0]), length(args[len(args)-1]))); err != nil {
		return err
	}
	return priceWalk(args, spending)
}

func priceSearch(args []ref.Val, spending *budget.Budget) error {
	return spending.Step(product(1+textSize(args[0])/bytesPerStep, 1+textSize(args[1])/4))
}

func priceReplace(args []ref.Val, spending *budget.Budget) error {
	text, _ := args[0].(types.String)
	old, _ := args[1].(types.String)
	return spending.Allocate(len(text) + product(strings.Count(string(text), string(old)), textSize(args[2])))
}

func priceRegexReplace(args []ref.Val, spending *budget.Budget) error {
	return errors.Join(priceSearch(args, spending), spending.Allocate(product(1+textSize(args[0]), 1+textSize(args[2]))))
}

func priceJoin(args []ref.Val, spending *budget.Budget) error {
	size := product(length(args[0]), textSize(args[len(args)-1]))
	if list, ok := args[0].(traits.Lister); ok {
		for item := range elements(list) {
			size += textSize(item)
		}
	}
	return spending.Allocate(size)
}

func product(a, b int) int { return int(min(float64(a)*float64(b), math.MaxInt32)) }

func textSize(val ref.Val) int {
	switch text := val.(type) {
	case types.String:
		return len(text)
	case types.Bytes:
		return len(text)
	default:
		return 0
	}
}

func length(val ref.Val) int {
	list, ok := val.(traits.Lister)
	if !ok {
		return 0
	}
	size, _ := list.Size().(types.Int)
	return int(size)
}

// weigh spends a step for every node of a value. A few lines of CEL can build one whose parts are
// shared so often that nothing could walk it to the end.
func weigh(val ref.Val, spending *budget.Budget) error {
	err := spending.Step(1 + textSize(val)/bytesPerStep)
	if err != nil {
		return err
	}
	switch typed := val.(type) {
	case types.String:
	case *documentMap:
		return weighDocument(typed.node, spending)
	case *documentList:
		return weighDocument(typed.node, spending)
	case *constructed:
		return weigh(types.NewDynamicMap(adapter{}, typed.fields), spending)
	case *types.Optional:
		if typed.HasValue() {
			return weigh(typed.GetValue(), spending)
		}
	case traits.Iterable:
		mapper, isMap := typed.(traits.Mapper)
		for element := range elements(typed) {
			if isMap {
				element = mapper.Get(element)
			}
			if err = weigh(element, spending); err != nil {
				break
			}
		}
	}
	return err
}

func weighDocument(node *value.Value, spending *budget.Budget) error {
	return spending.Step(documentWeight(node))
}

func documentWeight(node *value.Value) int {
	weight := 1 + len(node.Text())/bytesPerStep
	for _, field := range node.Fields() {
		weight += documentWeight(field.Value)
	}
	for _, item := range node.Items() {
		weight += documentWeight(item)
	}
	return weight
}

// pricedBindings finds the implementations of the priced functions, by overload and by name.
func pricedBindings(env *celgo.Env) (map[string]binding, error) {
	bindings := map[string]binding{}
	for name, function := range env.Functions() {
		if priceOf(name) == nil {
			continue
		}
		overloads, err := function.Bindings()
		if err != nil {
			return nil, err
		}
		for _, overload := range overloads {
			bindings[overload.Operator] = bindingOf(name, overload)
		}
	}
	// The planner implements these two itself.
	bindings[operators.Equals] = func(args []ref.Val) ref.Val { return types.Equal(args[0], args[1]) }
	bindings[operators.NotEquals] = func(args []ref.Val) ref.Val { return types.Bool(types.Equal(args[0], args[1]) != types.True) }
	return bindings, nil
}

func bindingOf(name string, overload *functions.Overload) binding {
	return func(args []ref.Val) ref.Val {
		switch {
		case overload.OperandTrait != 0 && !args[0].Type().HasTrait(overload.OperandTrait):
			return types.NewErr("no such overload: %s", name)
		case len(args) == 1 && overload.Unary != nil:
			return overload.Unary(args[0])
		case len(args) == 2 && overload.Binary != nil:
			return overload.Binary(args[0], args[1])
		default:
			return overload.Function(args...)
		}
	}
}
