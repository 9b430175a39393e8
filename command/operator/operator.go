// Package operator is the commands that administer a cluster: `usher operator`,
// `usher server`, `usher acl` and `usher tls`.
package operator

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
)

func NewCommand() *cobra.Command {
	return cmdline.Group("operator", "Manage the cluster's members and backups, and look into its faults",
		cmdline.Group("raft", "List, remove and recover the servers that hold the log",
			newListPeersCommand(), newRemovePeerCommand(), newTransferLeadershipCommand(), newRecoverCommand()),
		cmdline.Group("snapshot", "Back up and restore the cluster's state",
			newSnapshotSaveCommand(), newSnapshotRestoreCommand(), newSnapshotInspectCommand()),
		newDebugCommand(),
	)
}
