package cel

import (
	"context"
	"errors"
	"fmt"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/value"
)

// The types of the variables whose methods need the evaluation: its sources, clock or budget.
var (
	resourceType       = types.NewOpaqueType("resource.Context")
	localResourceType  = types.NewOpaqueType("resource.NamespacedContext")
	generatorType      = types.NewOpaqueType("generator.Context")
	localGeneratorType = types.NewOpaqueType("generator.NamespacedContext")
	httpType           = types.NewOpaqueType("http.Context")
	globalsType        = types.NewOpaqueType("globalcontext.Context")
	registryType       = types.NewOpaqueType("imagedata.Context")
	jsonType           = types.NewOpaqueType("json.Json")
	yamlType           = types.NewOpaqueType("yaml.Yaml")
	gzipType           = types.NewOpaqueType("gzip.Gzip")
	timeType           = types.NewOpaqueType("time.Time")
)

func receiverType(variable string, namespaced bool) *types.Type {
	switch {
	case variable == "resource" && namespaced:
		return localResourceType
	case variable == "generator" && namespaced:
		return localGeneratorType
	}
	switch variable {
	case "resource":
		return resourceType
	case "generator":
		return generatorType
	case "http":
		return httpType
	case "globalContext":
		return globalsType
	case "image":
		return registryType
	case "json":
		return jsonType
	case "yaml":
		return yamlType
	case "gzip":
		return gzipType
	case "time":
		return timeType
	default:
		return nil
	}
}

// receiver carries the scope into a library, so that a plan is bound to no cluster and no request.
type receiver struct {
	opaque
	scope    *Scope
	caBundle string // from http.Client
}

// arguments are those of a method, whose types the dispatcher has checked.
type arguments []ref.Val

// text is "" for an argument that was left out.
func (a arguments) text(index int) string {
	if index >= len(a) {
		return ""
	}
	text, _ := a[index].(types.String)
	return string(text)
}

// method declares one overload of a receiver's method. A name with a capital also goes without it.
func method(on *types.Type, name string, params []*types.Type, result *types.Type,
	run func(*receiver, arguments) (ref.Val, error),
) celgo.EnvOption {
	bound := celgo.FunctionBinding(func(args ...ref.Val) ref.Val {
		self, ok := args[0].(*receiver)
		if !ok {
			return types.NoSuchOverloadErr()
		}
		if !self.scope.step(1) {
			return types.WrapErr(self.scope.fatal)
		}
		answer, err := run(self, args[1:])
		if errors.Is(err, budget.ErrExceeded) {
			self.scope.fatal = err
		}
		if err != nil {
			return types.WrapErr(err)
		}
		return answer
	})
	signature := append([]*types.Type{on}, params...)
	declare := func(name string) celgo.EnvOption {
		return celgo.Function(name, celgo.MemberOverload(overloadID(name, signature), signature, result, bound))
	}
	return func(env *celgo.Env) (*celgo.Env, error) {
		env, err := declare(name)(env)
		if lower := strings.ToLower(name[:1]) + name[1:]; err == nil && lower != name {
			return declare(lower)(env)
		}
		return env, err
	}
}

// function declares a function that needs nothing but its arguments, under each of its names.
func function(names []string, params []*types.Type, result *types.Type, run func(arguments) ref.Val) celgo.EnvOption {
	bound := celgo.FunctionBinding(func(args ...ref.Val) ref.Val { return run(args) })
	return func(env *celgo.Env) (_ *celgo.Env, err error) {
		for _, name := range names {
			if env, err = celgo.Function(name, celgo.Overload(overloadID(name, params), params, result, bound))(env); err != nil {
				return nil, err
			}
		}
		return env, nil
	}
}

func overloadID(name string, params []*types.Type) string {
	id := "usher_" + name
	for _, param := range params {
		id += "_" + param.TypeName()
	}
	return id
}

// lookupSteps is the price of asking the outside world, apart from the size of its answer.
const lookupSteps = 1000

// fetch runs a lookup within the evaluation's budget.
func (s *Scope) fetch(ask func(context.Context) (*value.Value, error)) (*value.Value, error) {
	if err := s.Budget.Step(lookupSteps); err != nil {
		return nil, err
	}
	ctx := s.Context
	if s.Budget != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, s.Budget.Deadline())
		defer cancel()
	}
	answer, err := ask(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("%w: %w", budget.ErrExceeded, err)
	}
	return answer, err
}

func (s *Scope) textMap(val ref.Val) (map[string]string, error) {
	document, err := s.document(val)
	if err != nil {
		return nil, err
	}
	var texts map[string]string
	err = value.Decode(document, &texts)
	return texts, err
}
