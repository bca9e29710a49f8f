package cli

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/security/platform"
	"github.com/usher/usher/internal/value"
)

// platformFlag is a flag that names a release. It is nil until it is set.
type platformFlag struct{ release *platform.Platform }

func (f *platformFlag) Type() string { return "release" }

func (f *platformFlag) String() string {
	if f.release == nil {
		return ""
	}
	return f.release.String()
}

func (f *platformFlag) Set(name string) error {
	release, err := platform.Parse(name)
	f.release = &release
	return err
}

func (f *platformFlag) add(command *cobra.Command, name, usage string) {
	command.Flags().Var(f, name, usage)
	// Registering fails only for a flag that is missing or already has a completion.
	_ = command.RegisterFlagCompletionFunc(name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return platform.Names(), cobra.ShellCompDirectiveNoFileComp
	})
}

// loadObjects reads Kubernetes objects. A document without a kind, such as a chart's values, is passed over with a warning.
func loadObjects(command *cobra.Command, paths []string) ([]*value.Value, error) {
	documents, err := newLoader(command).Load(paths...)
	if err != nil {
		return nil, err
	}
	var faults []error
	objects := slices.DeleteFunc(documents, func(document *value.Value) bool {
		if document.Get("kind").IsNull() && document.Get("apiVersion").IsNull() {
			printFaults(command.ErrOrStderr(), "warning", diag.Errorf(document.Position(), "this is no Kubernetes object, so it is passed over"))
			return true
		}
		if err := admission.CheckKind(document); err != nil {
			faults = append(faults, err)
		}
		return false
	})
	return objects, errors.Join(faults...)
}

// oneStdin refuses to read standard input twice, which would leave the second reader empty.
func oneStdin(paths ...[]string) error {
	if all := slices.Concat(paths...); len(all)-len(slices.DeleteFunc(all, func(path string) bool { return path == "-" })) > 1 {
		return errors.New(`only one input can be "-"`)
	}
	return nil
}

// collectMore keeps the heap close to what is alive, and returns the way back. The explainer holds
// all its input, since any object may bear on any workload, and by default the heap would grow to twice that.
func collectMore() (restore func()) {
	const growthPercent = 50
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(growthPercent)
	return func() { debug.SetGCPercent(before) }
}
