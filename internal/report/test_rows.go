package report

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/usher/usher/internal/result"
)

// TestRow is one check as Kyverno's machine formats have it, with its file and line added.
type TestRow struct {
	ID       int    `json:"ID"`
	Policy   string `json:"POLICY"`
	Rule     string `json:"RULE"`
	Resource string `json:"RESOURCE"`
	Result   string `json:"RESULT"`
	Reason   string `json:"REASON"`
	Message  string `json:"Message,omitempty"`
	Warning  bool   `json:"warning,omitempty"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// TestRows flattens suites. With failOnly it keeps the failures.
func TestRows(suites []*result.Suite, failOnly bool) []TestRow {
	rows := []TestRow{}
	for _, suite := range suites {
		for i := range suite.Checks {
			check := &suite.Checks[i]
			if failOnly && check.Standing != result.Unmet {
				continue
			}
			ref := check.Resource
			row := TestRow{
				ID: len(rows) + 1, Policy: check.Policy, Rule: check.Rule, Result: "Pass", Reason: check.Reason,
				Resource: strings.TrimLeft(strings.Join([]string{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name}, "/"), "/"),
				Warning:  check.Standing == result.Unchecked, File: check.Position.File(), Line: check.Position.Line,
			}
			if check.Standing == result.Unmet {
				row.Result = "Fail"
			}
			if check.Result != nil {
				row.Message = check.Result.Text()
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// WriteData writes anything that encoding/json can, as indented JSON or as YAML.
func WriteData(out io.Writer, data any, yaml bool) error {
	encoded, err := json.MarshalIndent(data, "", "  ")
	if err != nil {
		return err
	}
	if encoded = append(encoded, '\n'); yaml {
		encoded = asYAML(string(encoded))
	}
	_, err = out.Write(encoded)
	return err
}
