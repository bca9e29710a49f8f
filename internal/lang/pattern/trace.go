package pattern

import (
	"slices"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// cause is why a part of the object does not pass.
type cause uint8

const (
	wrongValue cause = iota
	missingField
	forbiddenField
	notAMap
	notAList
	emptyPattern
	tooFewItems
	noSuchItem
	existenceNeedsList
	existenceNotList
	existenceNotMap
	missingCondition
	unmetCondition
	unmetGlobal
)

func (c cause) status() status {
	switch c {
	case forbiddenField:
		return forbidden
	case tooFewItems:
		return tooShort
	case missingCondition, unmetCondition, unmetGlobal:
		return unmet
	default:
		return mismatched
	}
}

// finding is one place where the walk failed or skipped.
type finding struct {
	cause   cause
	path    diag.Path
	want    node
	found   *value.Value
	because []finding // what an unmet condition found
}

// trace collects the findings that bear on the walk's status. A nil trace collects nothing.
type trace struct {
	path     diag.Path
	findings []finding
	kept     diag.Path // the findings' paths, end to end
}

// reset keeps the memory, but no document alive.
func (t *trace) reset() {
	clear(t.findings)
	clear(t.kept)
	clear(t.path[:cap(t.path)])
	t.findings, t.kept = t.findings[:0], t.kept[:0]
}

func (t *trace) enter(step diag.Step) {
	if t != nil {
		t.path = append(t.path, step)
	}
}

func (t *trace) leave() {
	if t != nil {
		t.path = t.path[:len(t.path)-1]
	}
}

// note records a finding at the current path, and returns the status that it gives.
func (t *trace) note(why cause, want node, found *value.Value) status {
	if t != nil {
		t.record(why, want, found)
	}
	return why.status()
}

func (t *trace) record(why cause, want node, found *value.Value) {
	start := len(t.kept)
	t.kept = append(t.kept, t.path...)
	t.findings = append(t.findings, finding{cause: why, path: slices.Clip(t.kept[start:]), want: want, found: found})
}

// mark stands for the findings that are yet to come.
func (t *trace) mark() int {
	if t == nil {
		return 0
	}
	return len(t.findings)
}

// settle keeps, of the findings since the mark, those that agree with how their subtree ended.
func (t *trace) settle(mark int, ending status) {
	if t != nil {
		t.keepAgreeing(mark, ending)
	}
}

func (t *trace) keepAgreeing(mark int, ending status) {
	kept := slices.DeleteFunc(t.findings[mark:], func(f finding) bool {
		return ending == passed || f.cause.status().skipped() != ending.skipped()
	})
	t.findings = t.findings[:mark+len(kept)]
}

// excuse turns the findings since the mark into the reason why a condition is not met.
func (t *trace) excuse(mark int, anchor Anchor) {
	if t == nil {
		return
	}
	skip := finding{cause: unmetCondition, because: slices.Clone(t.findings[mark:])}
	if anchor == Global {
		skip.cause = unmetGlobal
	}
	t.findings = append(t.findings[:mark], skip)
}
