package cel_test

import (
	"math/rand/v2"
	"testing"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/usher/usher/internal/lang/cel"
	"github.com/usher/usher/internal/value"
)

func randomDocument(random *rand.Rand, depth int) *value.Value {
	switch pick := random.IntN(4 + 3*min(depth, 1)); pick {
	case 0:
		return value.Int(random.Int64N(3))
	case 1:
		return value.Float(float64(random.IntN(4)) / 2)
	case 2:
		return value.String([]string{"a", "b", ""}[random.IntN(3)])
	case 3:
		return []*value.Value{value.Null(), value.Bool(true)}[random.IntN(2)]
	case 4:
		items := make([]*value.Value, random.IntN(3))
		for i := range items {
			items[i] = randomDocument(random, depth-1)
		}
		return value.List(items...)
	default:
		built := value.Map()
		for range random.IntN(3) {
			built = built.With([]string{"a", "b"}[random.IntN(2)], randomDocument(random, depth-1))
		}
		return built
	}
}

// The wrappers and the meter must change no answer of plain cel-go on Go's own maps and slices.
func TestWrappersAgreeWithPlainCEL(t *testing.T) {
	plain, err := celgo.NewEnv(celgo.OptionalTypes(), celgo.CrossTypeNumericComparisons(true), ext.Lists(), ext.Sets(), ext.TwoVarComprehensions(),
		celgo.Variable("object", celgo.DynType), celgo.Variable("oldObject", celgo.DynType))
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, source := range []string{
		`object == oldObject`, `object != oldObject`, `object in oldObject`, `object + oldObject`, `object[oldObject]`, `object[?oldObject].hasValue()`,
		`size(object)`, `has(object.a.b)`, `object.?a.?b.orValue(7)`, `object.all(x, x in oldObject)`, `object.exists(k, v, v == oldObject)`,
		`object == [oldObject]`, `{"a": oldObject} == object`, `object == {"a": oldObject}`, `type(object) == type(oldObject)`,
		`sets.contains(object, oldObject)`, `[object, oldObject].flatten()`, `object.distinct()`, `object.matches(oldObject)`,
	} {
		checked, issues := plain.Compile(source)
		oracle, err := plain.Program(checked)
		if err != nil {
			t.Fatal(source, issues)
		}
		ours := compile(t, cel.Options{}, source, cel.WantAny)
		for range 400 {
			scope := &cel.Scope{Object: randomDocument(random, 2), OldObject: randomDocument(random, random.IntN(3))}
			got, gotErr := ours.Value(scope)
			var want *value.Value
			answer, _, wantErr := oracle.Eval(map[string]any{"object": scope.Object.Native(), "oldObject": scope.OldObject.Native()})
			if wantErr == nil {
				want, wantErr = cel.Unwrap(answer, nil)
			}
			if (gotErr == nil) != (wantErr == nil) || !value.Equal(got, want) {
				t.Fatalf("%s on %s and %s: got %v, %v; want %v, %v", source, scope.Object, scope.OldObject, got, gotErr, want, wantErr)
			}
		}
	}
}
