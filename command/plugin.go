package command

import "github.com/spf13/cobra"

func newPluginCommand() *cobra.Command {
	return group("plugin", "Write, check and watch plugins",
		newPluginNewCommand(),
		newPluginTestCommand(),
		newPluginStatusCommand(),
	)
}
