// Package export writes any command's findings in the formats that other tools read: SARIF, JUnit,
// GitHub's annotations, Markdown and HTML.
package export

import (
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// Status is how a check came out. The gravest comes first.
type Status uint8

// The statuses.
const (
	Error Status = iota // the check itself broke
	Fail
	Warn
	Note
	Pass
	Skip
	statusCount
)

func (s Status) String() string {
	return [...]string{"error", "fail", "warn", "note", "pass", "skip"}[s]
}

// needsLook is false for what is only counted.
func (s Status) needsLook() bool { return s < Pass }

// Rule is what a finding is an instance of. Only its ID is required.
type Rule struct {
	ID          string `json:"id"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Category    string `json:"category,omitempty"`
	Severity    string `json:"severity,omitempty"` // critical, high, medium, low or info
}

// Finding is one rule's word on one field, or on a whole subject.
type Finding struct {
	Rule     Rule
	Status   Status
	Subject  string // "Deployment shop/till"
	Position diag.Position
	Message  string
	Detail   string        // what was found and wanted, a diff, or evidence
	Fix      string        // optional
	Demand   diag.Position // where a policy asks for it; optional

	// Field tells a rule's findings on one subject apart, and outlasts a change of line.
	Field string
	// Document and Path give the excerpt that the HTML report shows. They are optional.
	Document *value.Value
	Path     diag.Path
}

// Group is the findings on one object or one file. Those of one rule and subject are adjacent.
type Group struct {
	Name     string
	Findings []Finding
}

// text is everything that a finding has to say, a part to a line.
func (f *Finding) text() string {
	head := f.Message
	if f.Subject != "" {
		head = strings.TrimSuffix(f.Subject+": "+f.Message, ": ")
	}
	if f.Detail != "" {
		head += "\n" + strings.TrimRight(f.Detail, "\n")
	}
	if f.Fix != "" {
		head += "\nFix: " + f.Fix
	}
	return diag.Printable(head)
}
