// Package baseline remembers a repository's findings, so that only new ones fail a run.
package baseline

import (
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/policy/rule"
	"github.com/usher/usher/internal/result"
	"github.com/usher/usher/internal/value"
)

// Known is the reason of a result that was skipped because the baseline holds all its findings.
const Known result.Reason = "the finding is in the baseline"

const (
	apiVersion = "usher.dev/v1"
	kind       = "Baseline"
)

type file struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Findings   []entry `json:"findings"`
}

// Baseline is a set of findings. Its methods are safe for concurrent use.
type Baseline struct {
	acceptsAll bool
	allowed    map[entry]int // how often one object may have each

	mutex sync.Mutex
	seen  map[entry]int
	known int
}

// Recording accepts every finding, and remembers it for Write.
func Recording() *Baseline { return &Baseline{acceptsAll: true, seen: map[entry]int{}} }

// Read reads what Write wrote.
func Read(loader *manifest.Loader, path string) (*Baseline, error) {
	documents, err := loader.Load(path)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, diag.Errorf(diag.InFile(path), "the file holds no baseline")
	}
	read := &Baseline{allowed: map[entry]int{}, seen: map[entry]int{}}
	for _, document := range documents {
		if !Is(document) {
			return nil, diag.Errorf(document.Position(), "not a baseline: expected kind %s of %s", kind, apiVersion)
		}
		var decoded file
		if err := value.Decode(document, &decoded); err != nil {
			return nil, err
		}
		for i, one := range decoded.Findings {
			if one.Object == "" || one.Rule == "" {
				return nil, diag.Errorf(document.Get("findings").Item(i).Position(), "a finding needs an object and a rule")
			}
			read.allowed[one]++
		}
	}
	return read, nil
}

// Sift takes the known violations out of an object's results, and skips a result that has no other.
// An error is never known, since the rule has not said what it would find.
func (b *Baseline) Sift(judged *result.Judgement, policies []*rule.Policy) {
	var counted map[entry]int
	known := 0
	isKnown := func(one entry) bool {
		if counted == nil {
			counted = map[entry]int{}
		}
		if counted[one]++; !b.acceptsAll && counted[one] > b.allowed[one] {
			return false
		}
		known++
		return true
	}
	for i := range judged.Results {
		answer := &judged.Results[i]
		if answer.Outcome != result.Fail && answer.Outcome != result.Warn {
			continue
		}
		whole := entryFor(judged, answer, len(answer.Violations) == 0 || stopsEarly(policies, answer))
		fresh := slices.DeleteFunc(slices.Clone(answer.Violations), func(violation result.Violation) bool {
			return isKnown(whole.narrowed(judged, &violation))
		})
		if len(fresh) == 0 && (len(answer.Violations) > 0 || isKnown(whole)) {
			answer.Outcome, answer.Reason, answer.Message, answer.Advice = result.Skip, Known, result.Text(Known), nil
		}
		answer.Violations = fresh
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.known += known
	for one, count := range counted {
		if b.acceptsAll || b.allowed[one] > 0 {
			b.seen[one] = max(b.seen[one], count)
		}
	}
}

// Counts says how many findings were known, and how many of the baseline's did not occur.
func (b *Baseline) Counts() (known, gone int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for one, count := range b.allowed {
		gone += max(count-b.seen[one], 0)
	}
	return b.known, gone
}

// findingsPerDocument keeps each document far below the limits on input.
const findingsPerDocument = 5000

// Write writes the findings that occurred, sorted, so that a change shows well in a diff.
func (b *Baseline) Write(out io.Writer) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var items []*value.Value
	for _, one := range slices.SortedFunc(maps.Keys(b.seen), compare) {
		item := value.Map()
		for _, field := range [...][2]string{{"object", one.Object}, {"rule", one.Rule}, {"field", one.Field}, {"found", one.Found}, {"digest", one.Digest}} {
			if field[1] != "" {
				item = item.With(field[0], value.String(field[1]))
			}
		}
		items = append(items, slices.Repeat([]*value.Value{item}, b.seen[one])...)
	}
	text := []byte("# Findings that do not fail `usher apply --baseline`. Rewrite it with --update-baseline.\n")
	header := value.Map().With("apiVersion", value.String(apiVersion)).With("kind", value.String(kind))
	for {
		count := min(len(items), findingsPerDocument)
		text = manifest.AppendYAML(text, header.With("findings", value.List(items[:count]...)))
		if items = items[count:]; len(items) == 0 {
			break
		}
		text = append(text, "---\n"...)
	}
	_, err := out.Write(text)
	return err
}

// Is reports whether a document is a baseline, which among resources is no object to judge.
func Is(document *value.Value) bool {
	return document.Get("kind").Text() == kind && document.Get("apiVersion").Text() == apiVersion
}
