package cli

import "github.com/spf13/cobra"

func explainerCommands() []*cobra.Command {
	return []*cobra.Command{newExplainCommand(), newImpactCommand(), newUpgradeCheckCommand(), newSnapshotCommand()}
}
