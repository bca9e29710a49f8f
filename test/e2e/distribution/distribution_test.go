//go:build e2e

// Package distribution runs the commands of the GitHub Action and the pre-commit hooks.
package distribution

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := manifest.ReadText(path, nil)
	check(t, err)
	return text
}

// definition reads a file at the repository's root, then enters a folder with one bad pod and usher on PATH.
func definition(t *testing.T, name string) *value.Value {
	t.Helper()
	defined, err := manifest.ParseOne(name, read(t, "../../../"+name))
	check(t, err)
	programs := t.TempDir()
	check(t, os.Symlink(os.Getenv("USHER"), filepath.Join(programs, "usher")))
	t.Setenv("PATH", programs+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("the $pod.yaml", []byte("apiVersion: v1\nkind: Pod\nspec:\n  hostPID: true\n"), 0o600))
	return defined
}

func TestTheActionAnnotatesSummarisesAndFails(t *testing.T) {
	steps := definition(t, "action.yml").At("runs", "steps")
	for _, c := range []struct {
		policies, printed string
		code              int
	}{{"builtin:host-ports", "", 0}, {"missing.yaml", "missing.yaml", 2}, {"builtin:host-ports\n\n builtin:baseline\n", "::error file=the $pod.yaml,line=4", 1}} {
		// The runner's own way to start bash.
		step := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", steps.Item(steps.Len()-1).Get("run").Text())
		step.Env = append(step.Environ(), "POLICIES="+c.policies, "RESOURCES=the $pod.yaml", "ARGUMENTS=", "SARIF_FILE=out.sarif", "GITHUB_STEP_SUMMARY=summary.md")
		if output, err := step.CombinedOutput(); step.ProcessState.ExitCode() != c.code || !strings.Contains(string(output), c.printed) {
			t.Errorf("with %q: %v, want exit code %d and %q in:\n%s", c.policies, err, c.code, c.printed, output)
		}
	}
	for _, file := range []string{"summary.md", "out.sarif"} {
		if text := read(t, file); !strings.Contains(text, "namespaces") {
			t.Errorf("%s lacks the finding:\n%s", file, text)
		}
	}
}

func TestEachHooksCommandRuns(t *testing.T) {
	examples, err := filepath.Abs("../../../examples/require-probes")
	check(t, err)
	hooks := definition(t, ".pre-commit-hooks.yaml")
	check(t, os.CopyFS("policies", os.DirFS(examples)))
	for _, hook := range hooks.Items() {
		words := strings.Fields(hook.Get("entry").Text())
		for _, argument := range hook.Get("args").Items() {
			words = append(words, argument.Text())
		}
		command := exec.Command(words[0], words[1:]...)
		want := map[string]int{"usher-apply": 1}[hook.Get("id").Text()]
		if output, err := command.CombinedOutput(); command.ProcessState.ExitCode() != want {
			t.Errorf("%v: %v, want exit code %d:\n%s", words, err, want, output)
		}
	}
}
