package queue

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/drain"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain [QUEUE]",
		Short: "Keep new work off all of a queue's nodes, now or for a window",
		Long:  "The queue still takes jobs.\n" + drain.Help,
		Example: `usher queue drain -wait
usher queue drain -at 2030-01-15T08:00 -for 4h -deadline 0s -reason "power cut" gpu
usher queue drain -cancel gpu`,
		Args: cmdline.Arguments("[QUEUE]"),
	}
	flags, asked := remote.AddFlags(cmd).WithQueue(cmd), drain.AddFlags(cmd)
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		return asked.Run(cmd, client, []string{flags.QueueName(args)}, "")
	})
	return cmd
}

func newDrainsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "drains [QUEUE]",
		Short:   "List the drains of nodes and queues that have not ended",
		Example: "usher queue drains",
		Args:    cmdline.Arguments("[QUEUE]"),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, names []string) error {
		if len(names) == 0 {
			queues, err := client.Queues(cmd.Context())
			if err != nil {
				return err
			}
			for _, queue := range queues {
				names = append(names, queue.Name)
			}
		}
		all := []api.Drain{}
		for _, name := range names {
			drains, err := client.Drains(cmd.Context(), name)
			if err != nil {
				return err
			}
			all = append(all, drains...)
		}
		if *asJSON {
			return console.PrintJSON(cmd, all)
		} else if len(all) == 0 {
			console.Note(cmd, "Nothing is drained.")
			return nil
		}
		return drainTable(all).Print(cmd.OutOrStdout())
	})
	return cmd
}

func drainTable(drains []api.Drain) *terminal.Table {
	when := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return terminal.Time(t)
	}
	table := terminal.NewTable(">ID", "QUEUE", "NODE", "STATE", "FROM", "UNTIL", "DEADLINE", ">RUNNING", "BY", "REASON")
	for _, d := range drains {
		state := terminal.Plain.Of("to come")
		if d.InForce && d.Running > 0 {
			state = terminal.Yellow.Of("draining")
		} else if d.InForce {
			state = terminal.Green.Of("drained")
		}
		table.Row(d.ID, d.Queue, cmp.Or(d.Node, "(all)"), state, when(d.From), when(d.Until), when(d.Deadline), d.Running, d.Author, d.Reason)
	}
	return table
}
