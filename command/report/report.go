// Package report is `usher report`.
package report

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
)

func NewCommand() *cobra.Command {
	return cmdline.Group("report", "Account for what tenants and users have consumed", newUsageCommand())
}
