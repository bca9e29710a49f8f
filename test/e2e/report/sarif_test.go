//go:build e2e

package report_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// This module ships OASIS's schema unchanged.
const (
	schemaModule = "github.com/securego/gosec/v2@v2.30.0"
	schemaFile   = "report/sarif/testdata/sarif-schema-2.1.0.json"
)

func sarifSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", schemaModule)
	download.Dir = t.TempDir()
	answer, err := download.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, answer)
	}
	var module struct{ Dir string }
	check(t, json.Unmarshal(answer, &module))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(module.Dir, schemaFile))
	check(t, err)
	return schema
}

func TestSARIFValidates(t *testing.T) {
	const examples = "../../../examples"
	schema := sarifSchema(t)
	validate := func(log []byte) error {
		parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(log))
		check(t, err)
		return schema.Validate(parsed)
	}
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
