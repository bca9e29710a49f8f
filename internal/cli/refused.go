package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// refusedCommands answer for the commands of Kyverno's CLI that usher lacks.
func refusedCommands() []*cobra.Command {
	return []*cobra.Command{
		refusedCommand("oci", "push and pull policies with oras or flux, and give usher the files"),
		refusedCommand("docs", `"usher help COMMAND" prints each command's manual`),
		refusedCommand("json", `judge JSON with a ValidatingPolicy and "usher apply --json"`),
	}
}

func refusedCommand(name, instead string) *cobra.Command {
	return &cobra.Command{
		Use: name, Hidden: true, DisableFlagParsing: true,
		RunE: func(command *cobra.Command, _ []string) error {
			return fmt.Errorf("there is no %q, although Kyverno has one; %s", command.CommandPath(), instead)
		},
	}
}

// refusal is a flag of Kyverno's that usher lacks. Setting it says why.
type refusal string

func (refusal) String() string { return "" }
func (refusal) Type() string   { return "string" }
func (r refusal) Set(string) error {
	return fmt.Errorf("usher lacks this flag of Kyverno's: %s", string(r))
}

func refuseFlag(command *cobra.Command, name, why string) {
	command.Flags().VarPF(refusal(why), name, "", "").Hidden = true
}
