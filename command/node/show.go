package node

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func showNode(cmd *cobra.Command, client *api.Client, list *remote.ListFlags, options api.ListOptions, name string) error {
	node, err := findNode(cmd.Context(), client, options.Queue, name)
	if err != nil {
		return err
	}
	options.Node = node.ID
	page, err := remote.Fetch(cmd.Context(), client.QueueAllocations, options)
	if err != nil {
		return err
	}
	defer list.NoteCut(len(page.Entries), page.NextToken)
	if *list.JSON {
		return console.PrintJSON(cmd, struct {
			Node        *api.QueueNode
			Allocations []api.LiveAllocation
		}{node, page.Entries})
	}
	facts := &terminal.Table{}
	facts.Row("Node", node.Name)
	facts.Row("ID", node.ID)
	facts.Row("Datacenter", node.Datacenter)
	facts.Row("Class", node.Class)
	facts.Row("Running", terminal.Count(node.Allocations, "allocation"))
	if node.DeviceFault != "" {
		facts.Row("Fault", node.DeviceFault)
	}
	tables := []*terminal.Table{facts, amountTable(node)}
	if len(page.Entries) > 0 {
		tables = append(tables, allocationTable(page.Entries))
	}
	return console.PrintTables(cmd, tables...)
}

func findNode(ctx context.Context, client *api.Client, queue, name string) (*api.QueueNode, error) {
	const advice = "`usher node status` lists the nodes, and -queue picks another queue."
	if name == "" {
		return nil, exit.Advise(errors.New("the node's name is empty"), advice)
	}
	page, err := client.QueueNodes(ctx, api.ListOptions{Queue: queue, Node: name, PerPage: 10})
	switch {
	case err != nil:
		return nil, err
	case len(page.Entries) == 0:
		return nil, exit.Advise(fmt.Errorf("queue %q has no node %q that takes work", queue, name), advice)
	case len(page.Entries) == 1:
		return &page.Entries[0], nil
	}
	var ids []string
	for _, n := range page.Entries {
		ids = append(ids, n.ID)
	}
	return nil, exit.Advise(fmt.Errorf("several nodes are named %q", name), "Give one's ID: %s.", strings.Join(ids, ", "))
}

func amountTable(n *api.QueueNode) *terminal.Table {
	table, others := terminal.NewTable("RESOURCE", ">TOTAL", ">USED", ">RESERVED", ">OTHERS"), heldByOthers(n.Capacity)
	table.Row("cores", console.Decimal(n.Total.Cores), console.Decimal(n.Used.Cores), console.Decimal(n.Reserved.Cores), console.Decimal(others.Cores))
	table.Row("memory, GB", console.GB(n.Total.MemoryMB), console.GB(n.Used.MemoryMB), console.GB(n.Reserved.MemoryMB), console.GB(others.MemoryMB))
	for _, d := range n.Devices {
		name := d.Name
		if d.MemoryMB > 0 {
			name += ", " + console.Memory(d.MemoryMB) + " each"
		}
		table.Row(name, d.Total, d.Used, d.Reserved, d.Total-d.Available)
	}
	return table
}

func allocationTable(allocations []api.LiveAllocation) *terminal.Table {
	table := terminal.NewTable("JOB", "TASK", "TENANT", "OWNER", "STATE", "HOLDS", "DEVICES")
	for _, a := range allocations {
		table.Row(a.JobID, fmt.Sprintf("%s[%d]", a.Group, a.Index), a.Tenant, a.Owner, console.StatusStyle(a.State).Of(a.State),
			console.Amounts(a.Resources, a.Pooled), console.Grants(a.Devices))
	}
	return table
}
