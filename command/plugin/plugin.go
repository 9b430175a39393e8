// Package plugin is `usher plugin`.
package plugin

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
)

func NewCommand() *cobra.Command {
	return cmdline.Group("plugin", "Write, check and watch plugins",
		newNewCommand(),
		newTestCommand(),
		newStatusCommand(),
	)
}
