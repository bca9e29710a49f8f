package result

import (
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/value"
)

// Judgement is everything that the policies said of one object.
type Judgement struct {
	kube.Ref
	Object  *value.Value // as it was judged
	Final   *value.Value // with every mutation
	Results []Result
	Steps   []Step // when traced
}

// Mutated reports whether any rule changed the object.
func (j *Judgement) Mutated() bool { return j.Final != j.Object }

// Counts tallies results by outcome.
type Counts [Skip + 1]int

// Add tallies more results.
func (c *Counts) Add(results []Result) {
	for i := range results {
		c[results[i].Outcome]++
	}
}

// Reported is the outcome as reports have it: an unscored policy's failure is only a warning.
func (r *Result) Reported() Outcome {
	if r.Outcome == Fail && r.Policy.Unscored {
		return Warn
	}
	return r.Outcome
}
