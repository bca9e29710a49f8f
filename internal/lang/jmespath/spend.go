package jmespath

import (
	"sync"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/cost"
	"github.com/usher/usher/internal/lang/glob"
	"github.com/usher/usher/internal/value"
)

// What the parts of a value take in memory.
const (
	nodeBytes  = 32
	itemBytes  = 8
	fieldBytes = 24
)

func (env *Env) spend(steps, bytes int) error {
	if err := env.Budget.Step(steps); err != nil {
		return err
	}
	return env.Budget.Allocate(bytes)
}

func (env *Env) makeItems(count int) ([]*value.Value, error) {
	if err := env.spend(count, nodeBytes+count*itemBytes); err != nil {
		return nil, err
	}
	return make([]*value.Value, count), nil
}

func (env *Env) makeFields(count int) ([]value.Field, error) {
	if err := env.spend(count, nodeBytes+count*fieldBytes); err != nil {
		return nil, err
	}
	return make([]value.Field, count), nil
}

// readKeys spends on the keys that a map is about to hash or compare.
func (env *Env) readKeys(fields []value.Field) error {
	size := 0
	for i := range fields {
		size += len(fields[i].Key)
	}
	return env.Budget.Step(size / cost.BytesPerStep)
}

// Equal is value.Equal within the budget.
func (env *Env) Equal(a, b *value.Value) (bool, error) {
	if a != b && (a.Len() > 0 && a.Len() == b.Len() || len(a.Text()) > cost.BytesPerStep && len(a.Text()) == len(b.Text())) {
		if err := cost.Walk(env.Budget, a); err != nil {
			return false, err
		}
	}
	return value.Equal(a, b), nil
}

// Stringify gives a string's own text, and any other value as JSON with sorted keys.
func (env *Env) Stringify(v *value.Value) (string, error) {
	if v.Kind() == value.KindString {
		return v.Text(), nil
	}
	size, err := cost.Print(env.Budget, v)
	if err != nil {
		return "", err
	}
	return string(v.AppendSortedJSON(make([]byte, 0, size))), nil
}

var smallIntegers = sync.OnceValue(func() *[256]value.Value {
	var table [256]value.Value
	for i := range table {
		table[i].Assign(value.Int(int64(i)), diag.Position{})
	}
	return &table
})

// integer does not allocate for the counts that policies mostly see.
func integer(n int) *value.Value {
	if table := smallIntegers(); 0 <= n && n < len(table) {
		return &table[n]
	}
	return value.Int(int64(n))
}

// SpendGlob spends the worst case of matching text against a glob.
func (env *Env) SpendGlob(pattern, text string) error {
	if len(pattern)+len(text) <= cost.BytesPerStep {
		return nil
	}
	return env.Budget.Step((len(pattern) + cost.Product(glob.Compile(pattern).Passes(), len(text))) / cost.BytesPerStep)
}
