package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/drain"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
)

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE",
		Short: "Keep new work off a node, now or for a window",
		Long:  "It drains the node in every queue that uses it, unless -queue names one.\n" + drain.Help,
		Example: `usher node drain -wait -deadline 1h node-17
usher node drain -at 2030-01-15T08:00 -for 4h -reason "new cards" node-17
usher node drain -cancel node-17`,
		Args: cmdline.Arguments("NODE"),
	}
	flags, asked := remote.AddFlags(cmd), drain.AddFlags(cmd)
	only := cmd.Flags().String("queue", "", "Drain it only in the queue `NAME`")
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		if args[0] == "" {
			return exit.Usagef("the node's name is empty")
		}
		queues := []string{*only}
		if *only == "" {
			var err error
			if queues, err = queuesOf(cmd.Context(), client, args[0], asked.Cancels()); err != nil {
				return err
			}
		}
		return asked.Run(cmd, client, queues, args[0])
	})
	return cmd
}

// queuesOf returns those that have a node or, with all, every one.
func queuesOf(ctx context.Context, client *api.Client, node string, all bool) (names []string, err error) {
	queues, err := client.Queues(ctx)
	if err != nil {
		return nil, err
	}
	for _, queue := range queues {
		names = append(names, queue.Name)
	}
	if all {
		return names, nil
	}
	nodes, _, err := client.Nomad().Nodes().List(remote.Reading(ctx))
	if err != nil {
		return nil, err
	}
	has := map[string]bool{}
	for _, n := range nodes {
		has[n.NodePool] = has[n.NodePool] || n.Name == node || n.ID == node
	}
	if names = slices.DeleteFunc(names, func(queue string) bool { return !has[queue] }); len(names) == 0 {
		return nil, exit.Advise(fmt.Errorf("no queue has a node %q that takes work", node), "`usher node status` lists the nodes.")
	}
	return names, nil
}
