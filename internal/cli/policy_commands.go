package cli

import "github.com/spf13/cobra"

func policyCommands() []*cobra.Command {
	return append([]*cobra.Command{newApplyCommand(), newTestCommand(), newLintCommand(), newCreateCommand(), newFixCommand(), newBuiltinCommand()}, refusedCommands()...)
}
