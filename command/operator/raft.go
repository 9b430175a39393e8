package operator

import (
	"cmp"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/lib/terminal"
)

func addStaleFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("stale", false, "Ask the server itself and not the leader, which works without a quorum")
}

func newListPeersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list-peers",
		Short:   "List the servers with their IDs and votes",
		Example: "usher operator raft list-peers",
		Args:    cmdline.Arguments(),
	}
	asJSON, stale := console.AddJSONFlag(cmd), addStaleFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		peers, err := client.Nomad().Operator().RaftGetConfiguration(&nomad.QueryOptions{AllowStale: *stale})
		if err != nil {
			return err
		} else if *asJSON {
			return console.PrintJSON(cmd, peers.Servers)
		}
		table := terminal.NewTable("NAME", "ID", "ADDRESS", "STATE", "VOTER")
		for _, peer := range peers.Servers {
			table.Row(peer.Node, peer.ID, peer.Address, console.Role(peer.Leader, true), peer.Voter)
		}
		return table.Print(cmd.OutOrStdout())
	})
	return cmd
}

// runOnPeer gives cmd Nomad's flags for naming a server, and has it run on the one named, by flag or argument.
func runOnPeer(cmd *cobra.Command, run func(operator *nomad.Operator, name string) error) *cobra.Command {
	cmd.Args = cmdline.Arguments("[SERVER]")
	id := cmd.Flags().String("peer-id", "", "The server's `ID`, in place of SERVER")
	address := cmd.Flags().String("peer-address", "", "The server's raft `ADDRESS`, in place of SERVER")
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, args []string) error {
		names := append([]string{*id, *address}, args...)
		chosen := cmp.Or(names...)
		for _, name := range names {
			if name != "" && name != chosen {
				return exit.Usagef("name the server only once")
			}
		}
		return run(client.Nomad().Operator(), chosen)
	})
	return cmd
}

func newRemovePeerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-peer SERVER",
		Short:   "Take a stopped server out of the cluster",
		Long:    "SERVER is a name, an ID or a raft address. A server that is started again rejoins.",
		Example: "usher operator raft remove-peer three",
	}
	return runOnPeer(cmd, func(operator *nomad.Operator, name string) error {
		if name == "" {
			return exit.Usagef("SERVER is missing")
		}
		if err := operator.RaftRemovePeerByID(name, nil); err != nil {
			return err
		}
		console.Say(cmd, "Removed %s.", name)
		return nil
	})
}

func newTransferLeadershipCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "transfer-leadership [SERVER]",
		Short:   "Make another server the leader, failing no request",
		Long:    "SERVER is a name, an ID or a raft address. Without it, the follower with the most of the log takes over.",
		Example: "usher operator raft transfer-leadership\nusher operator raft transfer-leadership two",
	}
	return runOnPeer(cmd, func(operator *nomad.Operator, name string) error {
		if err := operator.RaftTransferLeadershipByID(name, nil); err != nil {
			return err
		}
		peers, err := operator.RaftGetConfiguration(nil)
		if err != nil {
			return err
		}
		for _, server := range peers.Servers {
			if server.Leader {
				console.Say(cmd, "The leader is %s, at %s.", server.Node, server.Address)
			}
		}
		return nil
	})
}

func newRecoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover DATA_DIR",
		Short: "Make a stopped server a cluster of its own, after a quorum is lost for good",
		Long: "Stop every server first. Writes that this one never received are lost, so of several survivors\n" +
			"choose the one for which -dry-run shows the highest term, and then the highest index.",
		Example: "usher operator raft recover -dry-run /var/lib/usher\nusher operator raft recover /var/lib/usher",
		Args:    cmdline.Arguments("DATA_DIR"),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "Only show how far the server's log reaches")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		act := cluster.Recover
		if *dryRun {
			act = cluster.Inspect
		}
		survivor, err := act(args[0])
		if err != nil {
			return exit.Advise(err, "DATA_DIR is the data_dir in the config of a server that has been stopped.")
		}
		console.Say(cmd, "The log of server %s reaches term %d, index %d.", survivor.ID, survivor.LastTerm, survivor.LastIndex)
		if !*dryRun {
			console.Say(cmd, "It is now the cluster's only member. Start it; then empty the data_dir of each other server, and start those.")
		}
		return nil
	}
	return cmd
}
