package jmespath

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/blang/semver/v4"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/usher/usher/internal/lang/glob"
	"github.com/usher/usher/internal/lang/randomtext"
	"github.com/usher/usher/internal/value"
)

func patternFunctions() []function {
	matching, replacing := takes(aString, aString|aNumber), takes(aString, aString|aNumber, aString|aNumber)
	return []function{
		{name: "pattern_match", takes: matching, gives: aBool, bind: preparing(0, compileGlob, patternMatch),
			note: "whether the second argument fits the first, in which * is any text and ? any one character"},
		{name: "random", takes: takes(aString), gives: aString, bind: preparing(0, randomtext.Compile, random),
			note: "random text that matches the regular expression"},
		{name: "regex_match", takes: matching, gives: aBool, bind: preparing(0, compileRegexp, regexMatch),
			note: "whether the regular expression matches anywhere in the second argument"},
		{name: "regex_replace_all", takes: replacing, gives: aString,
			bind: preparing(0, compileRegexp, regexReplace((*regexp.Regexp).ReplaceAllString)),
			note: "the second argument with each match replaced by the third, in which ${1} is the first group"},
		{name: "regex_replace_all_literal", takes: replacing, gives: aString,
			bind: preparing(0, compileRegexp, regexReplace((*regexp.Regexp).ReplaceAllLiteralString)),
			note: "the second argument with each match replaced by the third as it stands"},
		{name: "semver_compare", takes: takes(aString, aString), gives: aBool, bind: preparing(1, compileVersionRange, semverCompare),
			note: "whether the version is in a range such as >=1.2.0 <2.0.0; a garbled version is an error"},
	}
}

// preparing compiles one argument of a function: once when it is a literal, else at each call.
func preparing[T any](place int, compile func(string) (T, error), run func(*Env, T, arguments) (*value.Value, error)) func(knownArguments) (body, error) {
	return func(known knownArguments) (body, error) {
		if literal := known.literals[place]; literal.Kind() == value.KindString {
			compiled, err := compile(literal.Text())
			return func(env *Env, args arguments) (*value.Value, error) { return run(env, compiled, args) }, err
		}
		return func(env *Env, args arguments) (*value.Value, error) {
			if err := env.Budget.Step(len(args[place].Text()) / 16); err != nil {
				return nil, err
			}
			compiled, err := compile(args[place].Text())
			if err != nil {
				return nil, err
			}
			return run(env, compiled, args)
		}, nil
	}
}

func compileGlob(pattern string) (glob.Glob, error) { return glob.Compile(pattern), nil }

func patternMatch(env *Env, pattern glob.Glob, args arguments) (*value.Value, error) {
	text := ScalarText(args[1])
	if err := env.SpendGlob(args[0].Text(), text); err != nil {
		return nil, err
	}
	return value.Bool(pattern.Match(text)), nil
}

func random(env *Env, pattern randomtext.Pattern, _ arguments) (*value.Value, error) {
	text, err := pattern.Generate(env.Budget)
	return value.String(text), err
}

// A nested variable makes a new expression for each object, nearly always around the same regexp.
var recentRegexps = sync.OnceValue(func() *lru.Cache[string, *regexp.Regexp] {
	cache, _ := lru.New[string, *regexp.Regexp](256) // fails only for a size below 1
	return cache
})

const (
	longestCachedRegexp = 512
	longestRegexp       = 64 << 10
)

func compileRegexp(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > longestRegexp {
		return nil, fmt.Errorf("the regular expression is longer than %d KiB", longestRegexp>>10)
	}
	if known, found := recentRegexps().Get(pattern); found {
		return known, nil
	}
	pattern = strings.Clone(pattern) // it may be a sliver of a whole file
	compiled, err := regexp.Compile(pattern)
	if err == nil && len(pattern) <= longestCachedRegexp {
		recentRegexps().Add(pattern, compiled)
	}
	return compiled, err
}

func (env *Env) spendRegexp(pattern *regexp.Regexp, text string) error {
	return env.Budget.Step(len(pattern.String()) * len(text) / 64)
}

func regexMatch(env *Env, pattern *regexp.Regexp, args arguments) (*value.Value, error) {
	text := ScalarText(args[1])
	if err := env.spendRegexp(pattern, text); err != nil {
		return nil, err
	}
	return value.Bool(pattern.MatchString(text)), nil
}

// harmlessBytes may be built first and spent afterwards.
const harmlessBytes = 64 << 10

func regexReplace(replaceAll func(*regexp.Regexp, string, string) string) func(*Env, *regexp.Regexp, arguments) (*value.Value, error) {
	return func(env *Env, pattern *regexp.Regexp, args arguments) (*value.Value, error) {
		text, replacement := ScalarText(args[1]), ScalarText(args[2])
		if err := env.spendRegexp(pattern, text); err != nil {
			return nil, err
		}
		// Matches do not overlap, so each $ copies at most the whole text.
		largest := func(matches int) int { return len(text)*(1+strings.Count(replacement, "$")) + matches*len(replacement) }
		if largest(len(text)+1) <= harmlessBytes {
			replaced := replaceAll(pattern, text, replacement)
			return derived(args[1], replaced), env.Budget.Allocate(nodeBytes + len(replaced))
		}
		matches := 0
		pattern.ReplaceAllStringFunc(text, func(string) string { matches++; return "" })
		if err := env.Budget.Allocate(largest(matches)); err != nil {
			return nil, err
		}
		return derived(args[1], replaceAll(pattern, text, replacement)), nil
	}
}

// compileVersionRange recovers because the library indexes past the end of some garbled ranges.
func compileVersionRange(text string) (allowed semver.Range, err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%q is not a range of versions", text)
		}
	}()
	if allowed, err = semver.ParseRange(text); err == nil {
		allowed(semver.Version{})
	}
	return allowed, err
}

func semverCompare(_ *Env, allowed semver.Range, args arguments) (*value.Value, error) {
	version, err := semver.Parse(args[0].Text())
	if err != nil {
		return nil, functionErrorf("semver_compare", "%q is not a semantic version: %w", args[0].Text(), err)
	}
	return value.Bool(allowed(version)), nil
}
