package explanation

import (
	"fmt"
	"io"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/diagnose"
	"github.com/usher/usher/internal/diagnose/drift"
	"github.com/usher/usher/internal/diagnose/finding"
	"github.com/usher/usher/internal/diagnose/impact"
	"github.com/usher/usher/internal/manifest"
)

// Change renders what a change does to one workload.
func (t *Text) Change(change *impact.Change) ([]byte, error) {
	p := &page{Style: t.Style}
	workload := change.After.Workload
	paint := p.Doubtful
	if change.Failed() {
		paint = p.Bad
	}
	p.line(0, paint, fmt.Sprintf("%s: %s → %s", workload.Key, outcomeOf(change.Before), outcomeOf(change.After)), finding.At(workload.Document.Position()))
	if !change.After.Allowed() {
		p.reasons(1, diagnose.Obstacles(change.After.Decision), 6)
	}
	p.diff(1, change.Settings)
	for _, found := range change.Findings {
		p.WriteByte('\n')
		p.finding(1, found, workload.Document)
	}
	return p.Bytes(), nil
}

func outcomeOf(explained *diagnose.Explanation) string {
	switch {
	case !explained.Allowed():
		return "refused"
	case explained.Undecided():
		return "undecided"
	case explained.Constraint() == "":
		return "admitted"
	default:
		return explained.Constraint()
	}
}

// DriftText writes the result of upgrade-check for people.
func DriftText(out io.Writer, style Style, report *drift.Report) error {
	p := &page{Style: style}
	upgrade := fmt.Sprintf("The upgrade from %s to %s", report.From, report.To)
	switch {
	case report.Blocked:
		p.line(0, p.Bad, upgrade+" is blocked: "+report.Message, finding.Location{})
	case report.Failed():
		p.line(0, p.Bad, upgrade+" will undo changes to default SCCs", finding.Location{})
	case len(report.Constraints) > 0:
		p.line(0, p.Doubtful, fmt.Sprintf("%s can go ahead, but %d of %d default SCCs differ", upgrade, len(report.Constraints), report.Compared), finding.Location{})
	default:
		p.line(0, p.Good, fmt.Sprintf("%s can go ahead: none of the %d default SCCs in the state differs", upgrade, report.Compared), finding.Location{})
	}
	for _, constraint := range report.Constraints {
		p.WriteByte('\n')
		p.line(0, p.Strong, constraint.Name, finding.At(constraint.Actual.Position()))
		for _, found := range constraint.Findings {
			if found.Location == finding.At(constraint.Actual.Position()) {
				found.Location = finding.Location{}
			}
			p.finding(1, found, nil)
		}
	}
	if len(report.Constraints)+len(report.Findings) > 0 {
		p.WriteByte('\n')
	}
	p.notes(0, report.Findings)
	if len(report.Constraints) > 0 {
		p.say(0, "--fix prints the objects that restore the defaults and keep every account's access.")
	}
	_, err := p.WriteTo(out)
	return err
}

// PlanYAML writes a plan as a stream for kubectl apply, which keeps its order.
func PlanYAML(out io.Writer, plan *drift.Plan) error {
	var text []byte
	for _, step := range plan.Steps {
		text = manifest.AppendYAML(fmt.Appendf(text, "---\n# %s\n", diag.OneLine(step.Purpose)), step.Object)
	}
	_, err := out.Write(text)
	return err
}
