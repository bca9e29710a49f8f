package startup

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/diagnose/admitted"
	"github.com/usher/usher/internal/diagnose/finding"
	"github.com/usher/usher/internal/diagnose/pasted"
)

var failures = embedded[[]failure]("failures.yaml")

// failure is an entry of data/failures.yaml, which describes the fields.
type failure struct {
	Match  expression     `json:"match"`
	Needs  capabilityList `json:"needs"`
	AtExec bool           `json:"atExec"`
	ID     finding.ID     `json:"id"`
	Means  string         `json:"means"`
	Fix    string         `json:"fix"`
}

// Log is the known failures in a container's log or a pod's events.
type Log struct {
	// Container is whose log it is. When it is empty, each failure goes to the container that it fits.
	Container string
	name      string
	lines     []loggedFailure
}

// IsQuiet reports whether the log holds no known failure.
func (l Log) IsQuiet() bool { return len(l.lines) == 0 }

type loggedFailure struct {
	*failure
	at diag.Position
	// quote is only the part that matched, since the rest of a line may hold anything.
	quote      string
	path, port string
}

// longestLine bounds the part of a line that is searched.
const longestLine = 4 << 10

// ParseLogs finds the known failures in a log. Of those that repeat, it keeps the first.
func ParseLogs(name, text string) []Log {
	log, source := Log{name: name}, &diag.Source{Name: name}
	seen := map[string]bool{}
	for number, line := range pasted.Lines(text) {
		line = line[:min(len(line), longestLine)]
		if !mayBeFailure(line) {
			continue
		}
		// Events and JSON logs escape the quotation marks in a message.
		if found, matched := matchFailure(strings.ReplaceAll(line, `\"`, `"`)); matched && !seen[found.quote] && len(seen) < mostWords {
			found.at, seen[found.quote] = diag.Position{Source: source, Line: number}, true
			log.lines = append(log.lines, found)
		}
	}
	return []Log{log}
}

// mayBeFailure spares the expressions nearly every line of a long log.
func mayBeFailure(line string) bool {
	lower := strings.ToLower(line)
	return slices.ContainsFunc([]string{"permi", "read-only", "could not", "cannot", "can't", "fail", "non-root", "runasnonroot", "keycreate", "no user", "privileges", "has group"},
		func(word string) bool { return strings.Contains(lower, word) })
}

func matchFailure(line string) (loggedFailure, bool) {
	for i := range failures() {
		known := &failures()[i]
		expression := known.Match.compiled()
		match := expression.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		found := loggedFailure{failure: known, quote: strings.TrimSpace(match[0])}
		for group, name := range expression.SubexpNames() {
			switch {
			case match[group] == "":
			case name == "file":
				found.path = path.Dir(match[group])
			case name == "path":
				found.path = path.Clean(match[group])
			case name == "port":
				found.port = match[group]
			}
		}
		if port, _ := strconv.Atoi(found.port); port < kernelPortFloor {
			return found, true
		}
	}
	return loggedFailure{}, false
}

// attribute hands each failure to a container, and returns a finding for those that fit none.
func (l Log) attribute(traces []*trace) []finding.Finding {
	traces = slices.DeleteFunc(slices.Clone(traces), func(t *trace) bool { return l.Container != "" && t.container.Name != l.Container })
	unexplained := finding.Finding{
		ID: finding.Inconclusive, Severity: finding.Info, Location: finding.Location{File: l.name},
		Message: "The log shows failures that this pod's settings do not explain. It may be from an earlier revision, or the storage or SELinux may have refused.",
	}
	for _, line := range l.lines {
		var best *trace
		bestFit := 0
		for _, t := range traces {
			if fit := line.fit(t); fit > bestFit {
				best, bestFit = t, fit
			}
		}
		if best == nil {
			unexplained.Evidence = append(unexplained.Evidence, line.evidence())
		} else {
			line.record(best)
		}
	}
	if len(l.lines) == 0 && l.Container == "" {
		unexplained.Message = fmt.Sprintf("No line of %s is a failure that usher knows.", l.name)
	} else if len(unexplained.Evidence) == 0 {
		return nil
	}
	return []finding.Finding{unexplained}
}

func (f loggedFailure) evidence() string { return fmt.Sprintf("the log (%s): %s", f.at, f.quote) }

// fit scores how well a container explains the failure. At 0 it cannot have failed so.
func (f loggedFailure) fit(t *trace) int {
	var possible, predicted bool
	switch f.ID {
	case "":
		missing, _ := f.lacking(t)
		possible, predicted = missing != 0, t.missing(func(lack) bool { return true })&missing != 0
		if possible && !t.first.UID.Known && !t.first.NonRoot && t.first.Bounding.Has(missing) {
			return 1 // only if the unknown user is not root
		}
	case finding.PathUnwritable:
		_, possible = f.barrier(t)
		predicted = len(t.denials) > 0
	case finding.RootImageRefused:
		uid := t.container.RunAsUser()
		possible = t.container.RunAsNonRoot() && (uid == nil || *uid == 0)
		_, predicted = t.refusal()
	default:
		possible = true
	}
	switch {
	case !possible:
		return 0
	case predicted:
		return 4
	case t.container.Init:
		return 2
	default:
		return 3
	}
}

// lacking is which of the capabilities behind the message the container's process does not hold.
func (f loggedFailure) lacking(t *trace) (admitted.Capabilities, obstacle) {
	wanted := f.Needs.Capabilities
	if floor, certain := portFloor(t.container.Pod); wanted == admitted.NetBindService && floor == 0 && certain == sure && !f.AtExec {
		return 0, outsideSet
	}
	outside := wanted &^ t.first.Bounding
	switch {
	case f.AtExec:
		return outside, outsideSet
	case t.first.NonRoot || !t.first.UID.Known && outside == 0:
		return wanted, notRoot
	default:
		return outside, outsideSet
	}
}

func (f loggedFailure) barrier(t *trace) (why barrier, possible bool) {
	over, mounted := t.mountOver(t.image.resolve(f.path))
	switch {
	case !strings.Contains(strings.ToLower(f.quote), "read-only"):
		return forbidden, over.kind != scratch && over.kind != sealed && (!t.first.Root() || !t.first.Bounding.Has(admitted.DACOverride))
	case mounted:
		return readOnlyVolume, over.kind == sealed
	default:
		return readOnlyRoot, t.hasReadOnlyRoot()
	}
}

func (f loggedFailure) record(t *trace) {
	switch f.ID {
	case "":
		missing, why := f.lacking(t)
		port, _ := strconv.Atoi(f.port)
		t.used |= missing
		t.lacks = append(t.lacks, lack{missing: missing, obstacle: why, odds: sure, evidence: f.evidence(), port: port, logged: !f.AtExec})
	case finding.PathUnwritable:
		why, _ := f.barrier(t)
		if why == forbidden && t.first.Root() {
			t.lacks = append(t.lacks, lack{missing: admitted.DACOverride, odds: sure, evidence: f.evidence()})
			return
		}
		if _, mounted := t.mountOver(t.image.resolve(f.path)); mounted && why == forbidden {
			why = closedVolume
		}
		t.denials = append(t.denials, denial{directory: t.image.resolve(f.path), barrier: why, odds: sure, evidence: f.evidence()})
	case finding.RootImageRefused:
		t.refused = append(t.refused, f.evidence())
	default:
		found := finding.Finding{
			ID: f.ID, Severity: finding.Error, Container: t.container.Name, Message: f.Means, Evidence: []string{f.evidence()},
			Location: finding.At(f.at), Fixes: []finding.Fix{{Summary: f.Fix}},
		}
		if f.path != "" {
			found.Subjects = []string{f.path}
		}
		t.logged = append(t.logged, found)
	}
}
