package node

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/drain"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NODE]",
		Short: "List the nodes and the queue's own resources, or show one node",
		Long: `Amounts are used/total, where used is what the queue's running jobs asked for. RESERVED is what the
next job will take, some of which may still be in use. OTHERS is what the engine's other users hold.

With a node's name or ID, it shows that node's devices, and each allocation with its cards. Then
-limit and -filter apply to the allocations.`,
		Example: `usher node status
usher node status -filter 'Total.GPUs > 0'
usher node status -queue gpu node-17`,
		Args: cmdline.Arguments("[NODE]"),
	}
	flags := remote.AddFlags(cmd).WithQueue(cmd)
	list := remote.AddListFlags(cmd, "Used.GPUs > 0")

	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		options := api.ListOptions{Queue: flags.QueueName(nil), Filter: list.Filter, PerPage: list.Limit()}
		if len(args) > 0 {
			return showNode(cmd, client, list, options, args[0])
		}
		return listNodes(cmd, client, list, options)
	})
	return cmd
}

func listNodes(cmd *cobra.Command, client *api.Client, list *remote.ListFlags, options api.ListOptions) error {
	page, err := remote.Fetch(cmd.Context(), client.QueueNodes, options)
	if err != nil {
		return err
	}
	overview, err := client.Overview(cmd.Context(), options.Queue)
	if err != nil {
		return err
	}
	defer list.NoteCut(len(page.Entries), page.NextToken)
	if *list.JSON {
		return console.PrintJSON(cmd, struct {
			Nodes []api.QueueNode
			Pools []api.Pool
		}{page.Entries, overview.Pools})
	}
	var tables []*terminal.Table
	switch {
	case len(page.Entries) > 0:
		tables = append(tables, nodeTable(page.Entries, overview))
	case page.Total > 0:
		console.Note(cmd, "No match among %s.", terminal.Count(page.Total, "node"))
	default:
		console.Note(cmd, "The queue's allocator has reported no nodes.")
	}
	for _, n := range page.Entries {
		if n.DeviceFault != "" {
			console.Note(cmd, "Devices may be missing on %s: %s.", n.Name, n.DeviceFault)
		}
	}
	for _, d := range overview.Drains {
		console.Note(cmd, "%s is drained %s.", cmp.Or(d.Node, "The whole queue"), drain.Span(d))
	}
	if overview.Outage != "" {
		console.Note(cmd, "Nothing can start: %s.", overview.Outage)
	}
	if len(overview.Pools) > 0 {
		pools := terminal.NewTable("RESOURCE", ">TOTAL", ">USED", ">RESERVED")
		for _, p := range overview.Pools {
			pools.Row(p.Name, terminal.Number(p.Total), terminal.Number(p.Used), terminal.Number(p.Reserved))
		}
		tables = append(tables, pools)
	}
	return console.PrintTables(cmd, tables...)
}

func nodeTable(nodes []api.QueueNode, overview *api.Overview) *terminal.Table {
	headers := []string{"NODE", ">CORES", ">GB", ">GPUS", "RESERVED"}
	shared := overview.Capacity.Available != overview.Capacity.Total
	if shared {
		headers = append(headers, "OTHERS")
	}
	table := terminal.NewTable(append(headers, "RUNNING")...)
	add := func(name any, c api.Capacity, running any) {
		row := []any{name, console.Decimal(c.Used.Cores) + "/" + console.Decimal(c.Total.Cores), console.GB(c.Used.MemoryMB) + "/" + console.GB(c.Total.MemoryMB)}
		gpus := ""
		if c.Total.GPUs > 0 {
			gpus = terminal.Number(c.Used.GPUs) + "/" + terminal.Number(c.Total.GPUs)
		}
		if row = append(row, gpus, console.Amounts(c.Reserved, nil)); shared {
			row = append(row, console.Amounts(heldByOthers(c), nil))
		}
		table.Row(append(row, running)...)
	}
	for _, n := range nodes {
		add(n.Name, n.Capacity, describeWork(n))
	}
	if overview.Nodes > 1 {
		add(terminal.Bold.Of("all "+terminal.Number(overview.Nodes)), overview.Capacity, terminal.Faint.Of(""))
	}
	return table
}

func heldByOthers(c api.Capacity) api.Resources {
	return api.Resources{Cores: c.Total.Cores - c.Available.Cores, MemoryMB: c.Total.MemoryMB - c.Available.MemoryMB, GPUs: c.Total.GPUs - c.Available.GPUs}
}

func describeWork(n api.QueueNode) string {
	var names []string
	unnamed := n.Allocations
	for _, job := range n.Jobs {
		name := job.ID
		if job.Allocations > 1 {
			name += fmt.Sprintf(" (x%d)", job.Allocations)
		}
		names, unnamed = append(names, name), unnamed-job.Allocations
	}
	switch {
	case unnamed == 0:
		return strings.Join(names, ", ")
	case names == nil:
		return terminal.Count(unnamed, "allocation")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names, ", "), terminal.Number(unnamed))
}
