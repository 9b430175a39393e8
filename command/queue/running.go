package queue

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newRunningCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "running [QUEUE]",
		Short: "List what runs, with its owner, size, node and time left",
		Long:  "There is a row for each allocation, those of the oldest jobs first. LEFT goes by the time limit.",
		Example: `usher queue running
usher queue running -mine
usher queue running -node big-1 -json gpu`,
		Args: cmdline.Arguments("[QUEUE]"),
	}
	flags := remote.AddFlags(cmd).WithQueue(cmd)
	list := remote.AddListFlags(cmd, "GPUs > 0").WithUser().WithSince("started", "Placement.Time").WithStates("State", "nominated", "starting", "running", "stopping")
	var options api.ListOptions
	cmd.Flags().StringVar(&options.Tenant, "tenant", "", "Show only the jobs of the tenant `NAME`")
	cmd.Flags().StringVar(&options.Namespace, "namespace", "", "Show only the jobs of the namespace `NAME`")
	cmd.Flags().StringVar(&options.Node, "node", "", "Show only what runs on the node `NAME`")

	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		if err := list.Resolve(client); err != nil {
			return err
		}
		options.Queue, options.User, options.Filter, options.PerPage = flags.QueueName(args), list.User, list.Filter, list.Limit()
		page, err := remote.Fetch(cmd.Context(), client.QueueAllocations, options)
		if err != nil {
			return err
		}
		defer list.NoteCut(len(page.Entries), page.NextToken)
		switch {
		case *list.JSON:
			return console.PrintJSON(cmd, page.Entries)
		case len(page.Entries) == 0:
			console.Note(cmd, "Nothing to show is running. `usher queue jobs` lists what waits.")
			return nil
		}
		return runningTable(page.Entries).Print(cmd.OutOrStdout())
	})
	return cmd
}

func runningTable(allocations []api.LiveAllocation) *terminal.Table {
	table := terminal.NewTable("JOB", "TASK", "OWNER", "TENANT", ">CORES", ">GB", ">GPUS", "NODE", "STATE", ">RAN", ">LEFT")
	for _, a := range allocations {
		left := "no limit"
		if !a.EndsBy.IsZero() {
			left = terminal.Duration(max(0, time.Until(a.EndsBy)))
		}
		table.Row(a.JobID, fmt.Sprintf("%s[%d]", a.Group, a.ArrayIndex), a.Owner, a.Tenant, console.Decimal(a.Cores), console.GB(a.MemoryMB), a.GPUs, a.NodeName,
			console.StatusStyle(a.State).Of(a.State), terminal.Duration(max(0, time.Since(remote.Value(a.Placement).Time))), left)
	}
	return table
}
