// Package budget bounds what one evaluation may spend, in steps, bytes and time.
package budget

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrExceeded is wrapped by every error that a spent budget gives. No operator of a policy
// language may swallow it.
var ErrExceeded = errors.New("evaluation budget exceeded")

// Limits is what one policy may spend on one object.
type Limits struct {
	Steps int64 // nodes visited, list items, CEL cost units
	Bytes int64 // strings and collections built, replies read
	Time  time.Duration
}

// Default returns the limits that the manual states.
func Default() Limits {
	return Limits{Steps: 10_000_000, Bytes: 64 << 20, Time: 30 * time.Second}
}

// stepsPerClockRead keeps the clock out of short evaluations altogether.
const stepsPerClockRead = 4096

// Budget counts one evaluation's spending, on one goroutine. A nil Budget has no limits.
type Budget struct {
	ctx           context.Context //nolint:containedctx // polled between steps, where no context is passed
	limits        Limits
	steps, bytes  int64
	nextClockRead int64
	deadline      time.Time
	spent         error
}

// New starts a budget, which also ends when ctx does.
func New(ctx context.Context, limits Limits) *Budget {
	fresh := new(Budget)
	fresh.Reset(ctx, limits)
	return fresh
}

// Reset starts b over, for callers that keep one Budget for many evaluations.
func (b *Budget) Reset(ctx context.Context, limits Limits) {
	*b = Budget{ctx: ctx, limits: limits, nextClockRead: min(stepsPerClockRead, limits.Steps)}
}

// Step spends n steps.
func (b *Budget) Step(n int) error {
	if b == nil {
		return nil
	}
	b.steps += int64(n)
	if b.steps <= b.nextClockRead {
		return nil
	}
	return b.check()
}

// Allocate spends n bytes. Call it before building something large, not after.
func (b *Budget) Allocate(n int) error {
	if b == nil {
		return nil
	}
	if n < 0 || int64(n) > b.limits.Bytes-b.bytes {
		return b.Exhaust(fmt.Errorf("more than %d MiB of data", b.limits.Bytes>>20))
	}
	b.bytes += int64(n)
	return nil
}

// Deadline is when the evaluation's time is up. Its clock starts at the first call, or after the
// first few thousand steps.
func (b *Budget) Deadline() time.Time {
	if b.deadline.IsZero() {
		b.deadline = time.Now().Add(b.limits.Time)
	}
	return b.deadline
}

// Exhaust ends the evaluation because it has passed a limit. All later spending gets the same error.
func (b *Budget) Exhaust(limit error) error {
	if b == nil {
		return fmt.Errorf("%w: %w", ErrExceeded, limit)
	}
	if b.spent == nil {
		b.spent, b.bytes, b.nextClockRead = fmt.Errorf("%w: %w", ErrExceeded, limit), b.limits.Bytes, -1
	}
	return b.spent
}

// Err is nil until the budget has refused something.
func (b *Budget) Err() error {
	if b == nil {
		return nil
	}
	return b.spent
}

func (b *Budget) check() error {
	switch {
	case b.spent != nil:
		return b.spent
	case b.steps > b.limits.Steps:
		return b.Exhaust(fmt.Errorf("more than %d steps", b.limits.Steps))
	case b.ctx.Err() != nil:
		return b.Exhaust(b.ctx.Err())
	case time.Now().After(b.Deadline()):
		return b.Exhaust(fmt.Errorf("more than %s", b.limits.Time))
	}
	b.nextClockRead = min(b.steps+stepsPerClockRead, b.limits.Steps)
	return nil
}
