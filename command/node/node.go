// Package node has the commands on a queue's nodes.
package node

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
)

func NewCommand() *cobra.Command {
	return cmdline.Group("node", "See a queue's nodes and who holds their cores, memory and GPUs, and drain them", newStatusCommand(), newDrainCommand())
}
