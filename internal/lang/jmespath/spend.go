package jmespath

import (
	"strings"
	"sync"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// What the parts of a value take in memory, and how much text one step reads.
const (
	nodeBytes    = 32
	itemBytes    = 8
	fieldBytes   = 24
	bytesPerStep = 256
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

// Weigh spends a step on each node of a value, and returns roughly its size as JSON. Call it before
// walking a result in full: [@, @] shares its halves, so a few steps can build a vast tree.
func (env *Env) Weigh(v *value.Value) (size int, err error) {
	const punctuation = 4
	size = punctuation + len(v.Text())
	if err := env.Budget.Step(1 + size/bytesPerStep); err != nil {
		return 0, err
	}
	for _, item := range v.Items() {
		more, err := env.Weigh(item)
		if err != nil {
			return 0, err
		}
		size += more
	}
	for _, field := range v.Fields() {
		more, err := env.Weigh(field.Value)
		if err != nil {
			return 0, err
		}
		size += punctuation + len(field.Key) + more
	}
	return size, nil
}

// Equal is value.Equal within the budget.
func (env *Env) Equal(a, b *value.Value) (bool, error) {
	if a != b && a.Len() > 0 && a.Len() == b.Len() {
		if _, err := env.Weigh(a); err != nil {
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
	size, err := env.Weigh(v)
	if err == nil {
		err = env.Budget.Allocate(size)
	}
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

// SpendGlob spends the worst case of matching text against a glob. Only ? can make that take longer
// than reading both.
func (env *Env) SpendGlob(pattern, text string) error {
	work := len(pattern) + len(text)
	if work > bytesPerStep && strings.Contains(pattern, "?") {
		work = len(pattern) * len(text)
	}
	return env.Budget.Step(work / bytesPerStep)
}
