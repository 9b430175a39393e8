package command

import "github.com/spf13/cobra"

func newOperatorCommand() *cobra.Command {
	return group("operator", "Manage the cluster's members and backups, and look into its faults",
		group("raft", "List, remove and recover the servers that hold the log",
			newListPeersCommand(), newRemovePeerCommand(), newTransferLeadershipCommand(), newRecoverCommand()),
		group("snapshot", "Back up and restore the cluster's state",
			newSnapshotSaveCommand(), newSnapshotRestoreCommand(), newSnapshotInspectCommand()),
		newOperatorDebugCommand(),
	)
}
