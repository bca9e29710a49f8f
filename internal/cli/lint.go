package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lint"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/report"
	"github.com/usher/usher/internal/testrun"
)

type lintFlags struct {
	format, fileName string
	disabled         []string
	strict           bool
}

func newLintCommand() *cobra.Command {
	var flags lintFlags
	checks := ""
	for _, check := range lint.Checks() {
		checks += fmt.Sprintf("\n  %-20s %-8s %s", check.ID, check.Severity, check.Summary)
	}
	command := &cobra.Command{
		Use:     "lint PATH...",
		Short:   "Find mistakes in policies, exceptions and tests",
		Long:    "Find mistakes in policies, exceptions and tests, without running them.\n\nChecks:" + checks,
		Example: "  usher lint policies/\n  usher lint . --strict --disable deprecated --format github",
		Args:    needing("a file or folder of policies"),
		RunE:    flags.run,
	}
	set := command.Flags()
	set.BoolVar(&flags.strict, "strict", false, "fail on warnings too")
	set.StringSliceVar(&flags.disabled, "disable", nil, "a `check` to leave out")
	set.StringVarP(&flags.fileName, "file-name", "f", "kyverno-test.yaml", "the `name` of test files")
	addFormatFlag(command, &flags.format, withExports("text", "json", "yaml")...)
	return command
}

func (f *lintFlags) run(command *cobra.Command, paths []string) error {
	var ids []string
	for _, check := range lint.Checks() {
		ids = append(ids, check.ID)
	}
	for _, id := range f.disabled {
		if !slices.Contains(ids, id) {
			return fmt.Errorf("there is no check %q; %s", id, diag.OneOf(id, ids))
		}
	}
	loader := newLoader(command)
	files, err := f.files(loader, paths)
	if err != nil {
		return err
	}
	passedOver := loader.PassedOver
	found, unread := lint.Linter{Loader: loader, TestFile: f.fileName}.Run(files)
	found.PassedOver += passedOver
	found.Findings = slices.DeleteFunc(found.Findings, func(one lint.Finding) bool { return slices.Contains(f.disabled, one.ID) })
	if unread == nil && found.Policies+found.Tests == 0 {
		return fmt.Errorf("found no policy or test in %s", strings.Join(paths, ", "))
	}
	out, palette := bufio.NewWriter(command.OutOrStdout()), report.PaletteFor(command.OutOrStdout())
	if f.format == "text" {
		palette.Lint(out, found.Findings)
	}
	if unread != nil {
		return errors.Join(unread, out.Flush())
	}
	summary := report.CountLint(found.Findings)
	switch f.format {
	case "text":
		fmt.Fprintf(out, "\n%s\n%s\n", report.LintScope(found), palette.Strong(summary.String()))
	case "json", "yaml":
		err = report.WriteLintData(out, found.Findings, f.format == "yaml")
	default:
		err = exporter(command, f.format).WriteAll(out, report.LintGroups(found.Findings), report.LintScope(found))
	}
	if err = cmp.Or(err, out.Flush()); err == nil && (summary.Errors > 0 || f.strict && summary.Warnings > 0) {
		return exitFindings
	}
	return err
}

// files adds the tests in hidden folders, which "usher test" runs too.
func (f *lintFlags) files(loader *manifest.Loader, paths []string) ([]string, error) {
	files, err := loader.Files(paths...)
	if err != nil {
		return nil, err
	}
	tests, err := testrun.Find(slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir()
	}), f.fileName)
	seen := map[string]bool{}
	return slices.DeleteFunc(append(files, tests...), func(file string) bool {
		repeated := seen[filepath.Clean(file)]
		seen[filepath.Clean(file)] = true
		return repeated
	}), err
}
