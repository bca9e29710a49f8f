package result

import "github.com/usher/usher/internal/diag"

// RuleCoverage is what tests have shown of one rule.
type RuleCoverage struct {
	Name     string // "policy/rule"
	Position diag.Position
	Loaded   bool      // by some test
	Wanted   []Outcome // those that a test should show
	Missing  []Outcome // those of them that none did
}

// Coverage is what tests have shown of every rule.
type Coverage []RuleCoverage

// Seen counts the outcomes that were shown, and those that should be.
func (c Coverage) Seen() (seen, wanted int) {
	for _, rule := range c {
		seen, wanted = seen+len(rule.Wanted)-len(rule.Missing), wanted+len(rule.Wanted)
	}
	return seen, wanted
}

// Percent is rounded down to a tenth, so that 100 means all. Without any rule it is 0.
func (c Coverage) Percent() float64 {
	seen, wanted := c.Seen()
	return float64(seen*1000/max(wanted, 1)) / 10
}
