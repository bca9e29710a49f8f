package jmespath

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"github.com/usher/usher/internal/lang/cost"
	"github.com/usher/usher/internal/value"
)

func orderFunctions() []function {
	return []function{
		{
			name: "max", takes: takes(numbers | texts), gives: aString | aNumber, run: byItself(extreme(1)),
			note: "the largest item, or null",
		},
		{
			name: "max_by", takes: takes(anArray, aReference), gives: anything, bind: byReference(extreme(1)),
			note: "the item for which the expression is largest, or null",
		},
		{
			name: "min", takes: takes(numbers | texts), gives: aString | aNumber, run: byItself(extreme(-1)),
			note: "the smallest item, or null",
		},
		{
			name: "min_by", takes: takes(anArray, aReference), gives: anything, bind: byReference(extreme(-1)),
			note: "the item for which the expression is smallest, or null",
		},
		{
			name: "sort", takes: takes(numbers | texts), gives: anArray, run: byItself(sorted),
			note: "the items in ascending order",
		},
		{
			name: "sort_by", takes: takes(anArray, aReference), gives: anArray, bind: byReference(sorted),
			note: "the items in ascending order of the expression; equal ones keep their order",
		},
	}
}

// ranking picks or orders items by their ranks, which are all numbers or all strings.
type ranking func(env *Env, items, ranks []*value.Value) (*value.Value, error)

func byItself(rank ranking) body {
	return func(env *Env, args arguments) (*value.Value, error) {
		return rank(env, args[0].Items(), args[0].Items())
	}
}

func byReference(rank ranking) func(knownArguments) (body, error) {
	return func(known knownArguments) (body, error) {
		return func(env *Env, args arguments) (*value.Value, error) {
			items := args[0].Items()
			if len(items) < 2 { // nothing is compared, so Kyverno never looks at the rank
				return rank(env, items, items)
			}
			ranks, err := known.reference.onEach(env, items)
			if err != nil {
				return nil, err
			}
			if !aNumber.admitAll(ranks) && !aString.admitAll(ranks) {
				return nil, errors.New("invalid type, the expression must give only numbers or only strings")
			}
			return rank(env, items, ranks)
		}, nil
	}
}

func compareRanks(a, b *value.Value) int {
	if a.IsNumber() {
		return cmp.Compare(a.Float(), b.Float())
	}
	return strings.Compare(a.Text(), b.Text())
}

func readingSteps(ranks []*value.Value) int {
	size := 0
	for _, rank := range ranks {
		size += len(rank.Text())
	}
	return len(ranks) + size/cost.BytesPerStep
}

func extreme(direction int) ranking {
	return func(env *Env, items, ranks []*value.Value) (*value.Value, error) {
		if len(items) == 0 {
			return value.Null(), nil
		}
		if err := env.Budget.Step(readingSteps(ranks)); err != nil {
			return nil, err
		}
		best := 0
		for i, rank := range ranks {
			if compareRanks(rank, ranks[best]) == direction {
				best = i
			}
		}
		return items[best], nil
	}
}

func sorted(env *Env, items, ranks []*value.Value) (*value.Value, error) {
	if err := env.spend(readingSteps(ranks)*bits.Len(uint(len(items))), 2*itemBytes*len(items)); err != nil {
		return nil, err
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(compareRanks(ranks[a], ranks[b]), a-b) })
	ordered := make([]*value.Value, len(items))
	for i, place := range order {
		ordered[i] = items[place]
	}
	return value.List(ordered...), nil
}
