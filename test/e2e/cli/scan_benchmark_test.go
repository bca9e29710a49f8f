//go:build e2e

package cli_test

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

var (
	policyPaths  = flag.String("policies", "../../../examples/drop-capabilities/policy.yaml", "the policies of the scan benchmarks, between spaces")
	resourcePath = flag.String("resources", "../../../examples/first-scan", "their manifests")
	copyCount    = flag.Int("copies", 300, "how many times over they scan the manifests")
)

// idlePolicy matches nothing, so a run with it only starts and parses.
const idlePolicy = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: idle},
spec: {rules: [{name: never, match: {resources: {kinds: [example.com/v1/Absent]}}, validate: {deny: {}}}]}}`

// BenchmarkApply times one scan by usher, by Kyverno's CLI, and by usher with nothing to evaluate.
func BenchmarkApply(b *testing.B) {
	flags := []string{"--resource", writeCopies(b), "--continue-on-fail", "--policy-report", "--output-format", "json"}
	idle := filepath.Join(b.TempDir(), "idle.yaml")
	if err := os.WriteFile(idle, []byte(idlePolicy), 0o600); err != nil {
		b.Fatal(err)
	}
	b.Run("floor", func(b *testing.B) { timeApply(b, os.Getenv("USHER"), idle, flags) })
	b.Run("usher", func(b *testing.B) { timeApply(b, os.Getenv("USHER"), *policyPaths, flags) })
	b.Run("kyverno", func(b *testing.B) { timeApply(b, "kyverno", *policyPaths, flags) })
}

func BenchmarkFormats(b *testing.B) {
	resources := writeCopies(b)
	for format := range strings.FieldsSeq("text json yaml table sarif junit github markdown html") {
		b.Run(format, func(b *testing.B) {
			timeApply(b, os.Getenv("USHER"), *policyPaths, []string{"--resource", resources, "--continue-on-fail", "--format", format})
		})
	}
}

func timeApply(b *testing.B, program, policies string, flags []string) {
	b.Helper()
	if _, err := exec.LookPath(program); err != nil {
		b.Skip(err)
	}
	var peak int64
	for b.Loop() {
		command := exec.CommandContext(b.Context(), program, append(strings.Fields("apply "+policies), flags...)...)
		if err := command.Run(); err != nil && command.ProcessState.ExitCode() != 1 {
			b.Fatal(err)
		}
		peak = max(peak, peakMiB(command.ProcessState))
	}
	b.ReportMetric(float64(peak), "peak-MiB")
}

func peakMiB(ended *os.ProcessState) int64 {
	usage, _ := ended.SysUsage().(*syscall.Rusage)
	return usage.Maxrss >> 10
}

// writeCopies gives each copy its own names, since Kyverno judges a repeated object once.
func writeCopies(b *testing.B) string {
	b.Helper()
	objects, err := new(manifest.Loader).Load(*resourcePath)
	if err != nil {
		b.Fatal(err)
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "manifests.yaml"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out, name := bufio.NewWriter(file), []string{"metadata", "name"}
	for i := range *copyCount {
		for _, object := range objects {
			renamed := object.WithAt(name, value.String(fmt.Sprintf("%s-c%d", object.At(name...).Text(), i)))
			_, _ = out.Write(manifest.AppendYAML(append(out.AvailableBuffer(), "---\n"...), renamed)) // Flush reports it
		}
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}
