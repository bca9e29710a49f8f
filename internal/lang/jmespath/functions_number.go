package jmespath

import (
	"math"
	"strconv"

	"github.com/usher/usher/internal/value"
)

func numberFunctions() []function {
	one, two := takes(aNumber), takes(anything, anything)
	return []function{
		{
			name: "abs", takes: one, gives: aNumber, run: calculating(math.Abs),
			note: "the number without its sign",
		},
		{
			name: "add", takes: two, gives: anything, run: arithmetic("add", add),
			note: "the sum of two numbers, two quantities or two durations",
		},
		{
			name: "avg", takes: takes(numbers), gives: aNumber, run: average,
			note: "the mean of the numbers, or null when there are none",
		},
		{
			name: "ceil", takes: one, gives: aNumber, run: calculating(math.Ceil),
			note: "the number rounded up",
		},
		{
			name: "divide", takes: two, gives: anything, run: arithmetic("divide", divide),
			note: "a number, quantity or duration divided by a number or by one of its own kind",
		},
		{
			name: "floor", takes: one, gives: aNumber, run: calculating(math.Floor),
			note: "the number rounded down",
		},
		{
			name: "modulo", takes: two, gives: anything, run: arithmetic("modulo", modulo),
			note: "the remainder of two whole numbers, two whole quantities or two durations",
		},
		{
			name: "multiply", takes: two, gives: anything, run: arithmetic("multiply", multiply),
			note: "a number, quantity or duration times a number",
		},
		{
			name: "round", takes: takes(aNumber, aNumber), gives: aNumber, run: round,
			note: "the number rounded to so many decimal places",
		},
		{
			name: "subtract", takes: two, gives: anything, run: arithmetic("subtract", subtract),
			note: "the difference of two numbers, two quantities or two durations",
		},
		{
			name: "sum", takes: takes(anArray), gives: anything, run: sum,
			note: "the total of one or more numbers, quantities or durations",
		},
		{
			name: "to_number", takes: takes(anything), gives: aNumber, run: toNumber,
			note: "the number that a string spells, or null",
		},
	}
}

func calculating(calculate func(float64) float64) body {
	return func(_ *Env, args arguments) (*value.Value, error) {
		return value.Number(calculate(args[0].Float())), nil
	}
}

func average(env *Env, args arguments) (*value.Value, error) {
	count, total := args[0].Len(), 0.0
	if count == 0 {
		return value.Null(), nil
	}
	for _, item := range args[0].Items() {
		total += item.Float()
	}
	return value.Number(total / float64(count)), env.Budget.Step(count)
}

func round(_ *Env, args arguments) (*value.Value, error) {
	switch places := args[1].Float(); {
	case !isWhole(places):
		return nil, functionErrorf("round", "Non-integer argument(s) passed for round off")
	case places < 0:
		return nil, functionErrorf("round", "the number of places is negative")
	default:
		shift := math.Pow(10, places)
		if rounded := math.Round(args[0].Float()*shift) / shift; !math.IsNaN(rounded) && !math.IsInf(rounded, 0) {
			return value.Number(rounded), nil
		}
		return args[0], nil // it has fewer places than that
	}
}

func sum(env *Env, args arguments) (*value.Value, error) {
	items := args[0].Items()
	if len(items) == 0 {
		return nil, functionErrorf("sum", "at least one element in the array is required")
	}
	total, plus := items[0], arithmetic("sum", add)
	err := env.Budget.Step(len(items))
	for i := 1; i < len(items) && err == nil; i++ {
		total, err = plus(env, arguments{total, items[i]})
	}
	return total, err
}

func toNumber(_ *Env, args arguments) (*value.Value, error) {
	if args[0].IsNumber() {
		return args[0], nil
	}
	if number, err := strconv.ParseFloat(args[0].Text(), 64); err == nil {
		return value.Number(number), nil
	}
	return value.Null(), nil
}
