package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/server/migration"
	"github.com/usher/usher/internal/value"
)

func newMigrateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Move a cluster from Kyverno to usher",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	for _, name := range []string{"resource", "kubeconfig", "context"} { // those of "kyverno migrate"
		refuseFlag(command, name, `usher does not rewrite stored objects to a newer version; see "usher migrate check" and "usher migrate hand-over"`)
	}
	command.AddCommand(newPreflightCommand(), newHandOverCommand())
	return command
}

func newPreflightCommand() *cobra.Command {
	var (
		flags     clusterFlags
		preflight migration.Preflight
		hosts     []string
		format    string
	)
	command := &cobra.Command{
		Use:   "check",
		Short: "List the installed policies that would behave differently under usher",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if preflight.AllowHTTP, err = cluster.ParseAllowList(hosts); err != nil {
				return err
			}
			client, err := flags.connect()
			if err != nil {
				return err
			}
			report, err := preflight.Run(command.Context(), client)
			if err != nil {
				return err
			}
			if err := printPreflight(command.OutOrStdout(), report, format); err != nil || len(report.Differences) == 0 {
				return err
			}
			return exitFindings
		},
	}
	flags.add(command)
	addAllowHTTPFlag(command, &hosts)
	command.Flags().StringSliceVar(&preflight.ExceptionNamespaces, "exception-namespace", nil, "namespaces whose PolicyExceptions will count, as `globs`")
	addFormatFlag(command, &format, "text", "json")
	return command
}

func printPreflight(out io.Writer, report *migration.Report, format string) error {
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	var text strings.Builder
	for _, difference := range report.Differences {
		fmt.Fprintf(&text, "%s\n  %s\n", strings.TrimSuffix(difference.Object.String()+": "+difference.Field, ": "), difference.Message)
	}
	if len(report.Values) > 0 {
		values, err := value.From(report.Values)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "\n# Values for usher's chart that keep today's behaviour. Read them before you use them.\n%s\n", manifest.AppendYAML(nil, values))
	}
	fmt.Fprintf(&text, "checked: %d, differences: %d\n", report.Checked, len(report.Differences))
	_, err := io.WriteString(out, diag.Printable(text.String()))
	return err
}

func newHandOverCommand() *cobra.Command {
	var flags clusterFlags
	var dryRun bool
	command := &cobra.Command{
		Use:   "hand-over",
		Short: "Take over Kyverno's CRDs, so that uninstalling its chart deletes no policy",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := flags.connect()
			if err != nil {
				return err
			}
			steps, err := migration.PlanHandOver(command.Context(), client)
			if err != nil {
				return err
			}
			for _, step := range steps {
				prefix := "would: "
				if !dryRun {
					if err := step.Do(command.Context()); err != nil {
						return fmt.Errorf("cannot %s: %w; do not uninstall Kyverno before this command has succeeded", step.Summary, err)
					}
					prefix = "done: "
				}
				fmt.Fprintln(command.OutOrStdout(), prefix+diag.Printable(step.Summary))
			}
			if len(steps) == 0 {
				fmt.Fprintln(command.OutOrStdout(), "there is no CRD to take over")
			}
			return nil
		},
	}
	flags.add(command)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "list the changes, and make none")
	return command
}
