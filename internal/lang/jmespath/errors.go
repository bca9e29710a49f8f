package jmespath

import (
	"errors"
	"fmt"

	"github.com/usher/usher/internal/budget"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lookup"
)

// SyntaxError is a fault in an expression's text.
type SyntaxError struct {
	Expression string
	Offset     int // in bytes
	Problem    string
	Hint       string // optional
}

func (e *SyntaxError) Error() string {
	text := e.Problem
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text + "\n" + diag.Caret(e.Expression, e.Offset)
}

func syntaxErrorf(expression string, offset int, format string, args ...any) *SyntaxError {
	return &SyntaxError{Expression: expression, Offset: offset, Problem: fmt.Sprintf(format, args...)}
}

func (e *SyntaxError) withHint(hint string) *SyntaxError {
	e.Hint = hint
	return e
}

// MissingKeyError says that a map, or the scope, lacks a key.
type MissingKeyError struct{ Key string }

func (e *MissingKeyError) Error() string { return `Unknown key "` + e.Key + `" in path` }

// scopeError marks a name that failed to load, whatever the cause: even a missing key in the name's
// own expression must not become null here.
type scopeError struct{ cause error }

func (e *scopeError) Error() string { return e.cause.Error() }
func (e *scopeError) Unwrap() error { return e.cause }

func isMissingKey(err error) bool {
	_, missing := err.(*MissingKeyError) //nolint:errorlint // a wrapped one belongs to another expression
	return missing
}

// isFatal tells the errors that say nothing about the data, so that no operator may swallow them.
func isFatal(err error) bool {
	if isMissingKey(err) {
		return false
	}
	_, failedToLoad := errors.AsType[*scopeError](err)
	return failedToLoad || errors.Is(err, budget.ErrExceeded) || errors.Is(err, lookup.ErrFailed)
}

// functionErrorf words an error as Kyverno's added functions do.
func functionErrorf(name, format string, args ...any) error {
	return fmt.Errorf("JMESPath function '%s': %w", name, fmt.Errorf(format, args...))
}
