//go:build e2e

package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// validate reads a log strictly into types that were generated from the 2.1.0 schema. OASIS's file
// itself is not in this repository; if SARIF_SCHEMA names a copy, the log is held against that too.
func validate(log []byte) error {
	var report sarif.Report
	decoder := json.NewDecoder(bytes.NewReader(log))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&report); err != nil {
		return err
	}
	if report.Version != "2.1.0" || len(report.Runs) != 1 {
		return fmt.Errorf("version %q with %d runs", report.Version, len(report.Runs))
	}
	for i, one := range report.Runs[0].Results {
		if !slices.Contains([]string{"none", "note", "warning", "error"}, one.Level) || one.Message == nil || one.Message.Text == nil {
			return fmt.Errorf("result %d lacks a level or a message", i)
		}
	}
	if path := os.Getenv("SARIF_SCHEMA"); path != "" {
		return validateAgainst(path, log)
	}
	return nil
}

func validateAgainst(schemaPath string, log []byte) error {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(schemaPath)
	if err != nil {
		return err
	}
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(log))
	if err != nil {
		return err
	}
	return schema.Validate(parsed)
}

func TestSARIFValidates(t *testing.T) {
	const examples = "../../../examples"
	for name, args := range map[string][]string{
		"hostile":  hostileRun(t, 3),
		"built-in": {"apply", "builtin:restricted", "-r", examples + "/two-replicas/resources.yaml"},
		"test":     {"test", examples + "/two-replicas", "--coverage", "--test-case-selector", "resource=till"},
		"lint":     {"lint", "../../../internal/lint/testdata"},
		"explain":  {"explain", examples + "/two-replicas/resources.yaml", "--platform", "openshift-4.18"},
	} {
		t.Run(name, func(t *testing.T) {
			log := usher(t, append(args, "--format", "sarif")...)
			check(t, validate(log))
			if validate(bytes.Replace(log, []byte(`"level":"`), []byte(`"level":"x`), 1)) == nil {
				t.Errorf("there is no result, or the schema accepts anything:\n%s", log)
			}
		})
	}
	check(t, validate(usher(t, "lint", examples+"/two-replicas", "--format", "sarif")))
}
