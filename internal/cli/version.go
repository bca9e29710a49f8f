package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by a release's linker flags.
var version string

// kyvernoVersion is the release whose behaviour usher matches.
const kyvernoVersion = "1.19"

func currentVersion() string {
	if version != "" {
		return version
	}
	if build, known := debug.ReadBuildInfo(); known && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print usher's version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(command.OutOrStdout(), "Version: %s\nCompatible with: Kyverno %s\n", currentVersion(), kyvernoVersion)
			return err
		},
	}
}
