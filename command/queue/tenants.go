package queue

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/state/resource"
)

func newTenantsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tenants [QUEUE]",
		Short: "Show the tree of tenants, with usage, due, quota and budget",
		Long: `USAGE is size (MHz, plus MB, plus the price of GPUs and the like) times seconds, halved every
half_life. SHARE is the tenant's part of all usage, and DUE the part that its SHARES entitle it to.
A tenant's figures include those below it. QUOTA is what it holds of what it may, and BUDGET what is left.`,
		Example: `usher queue tenants
usher queue tenants -tenant ml -owners
usher queue tenants -reset research`,
		Args: cmdline.Arguments("[QUEUE]"),
	}
	flags := remote.AddFlags(cmd).WithQueue(cmd)
	list := remote.AddListFlags(cmd, "Running != 0")
	reset := cmd.Flags().String("reset", "", "Forget the past usage of the tenant `NAME`, and of those below it")
	top := cmd.Flags().String("tenant", "", "Show only the tenant `NAME` and those below it")
	owners := cmd.Flags().Bool("owners", false, "Show the owners of each tenant's jobs too")
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		queue := flags.QueueName(args)
		if cmd.Flags().Changed("reset") {
			err := client.ResetTenant(cmd.Context(), queue, *reset)
			if err == nil {
				console.Say(cmd, "Forgot the past usage of tenant %s in queue %s.", *reset, queue)
			}
			return err
		}
		tree := func(ctx context.Context, options api.ListOptions) (*api.Page[api.Tenant], error) {
			return client.TenantTree(ctx, options, *owners)
		}
		page, err := remote.Fetch(cmd.Context(), tree, api.ListOptions{Queue: queue, Tenant: *top, Filter: list.Filter, PerPage: list.Limit()})
		if err != nil {
			return err
		}
		defer list.NoteCut(len(page.Entries), page.NextToken)
		switch {
		case *list.JSON:
			return console.PrintJSON(cmd, page.Entries)
		case len(page.Entries) == 0 && *top != "" && list.Filter == "":
			return fmt.Errorf("queue %q has no tenant %q", queue, *top)
		case len(page.Entries) == 0:
			console.Note(cmd, "No tenants to show. One appears with its first job.")
			return nil
		}
		return tenantTable(page.Entries).Print(cmd.OutOrStdout())
	})
	return cmd
}

// capColumns are shown only where some tenant has something in them.
var capColumns = []struct {
	header string
	cell   func(api.Tenant) string
}{
	{"QUOTA", func(t api.Tenant) string { return describeAllowance(t.Quota) }},
	{"GUARANTEE", func(t api.Tenant) string { return describeAllowance(t.Guarantee) }},
	{"BUDGET", func(t api.Tenant) string { return describeBudget(t.Budget) }},
}

func tenantTable(tenants []api.Tenant) *terminal.Table {
	headers := []string{"TENANT", ">QUEUED", ">RUNNING", ">USAGE", ">SHARE", ">DUE", ">SHARES", "LIMITS"}
	var cells []func(api.Tenant) string
	for _, column := range capColumns {
		if slices.ContainsFunc(tenants, func(t api.Tenant) bool { return column.cell(t) != "" }) {
			headers, cells = append(headers, column.header), append(cells, column.cell)
		}
	}
	table := terminal.NewTable(headers...)
	names := terminal.Tree(len(tenants), func(i int) (key, parent, label string) {
		t := tenants[i]
		if t.Owner != "" {
			return "", t.Name, "owner " + t.Owner
		}
		return t.Name, t.Parent, t.Name
	})
	for i, t := range tenants {
		row := []any{names[i], t.Queued, t.Running, terminal.Number(int64(t.Usage)), terminal.Percent(t.Share), terminal.Percent(t.Due), t.Shares, tenantLimits(t)}
		if t.Owner != "" {
			row[1] = "" // Waiting jobs are not counted by owner.
		}
		for _, cell := range cells {
			row = append(row, cell(t))
		}
		table.Row(row...)
	}
	return table
}

func describeAllowance(a *api.Allowance) string {
	if a == nil {
		return ""
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(a.Amounts)) {
		unit, per := name, 1.0
		if name == resource.Memory {
			unit, per = "GB", 1024
		}
		text := console.Decimal(a.Amounts[name]/per) + " " + unit
		if held, known := a.Held[name]; known {
			text = console.Decimal(held/per) + "/" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

func describeBudget(b *api.Budget) string {
	if b == nil {
		return ""
	}
	var parts []string
	add := func(hours *api.BudgetHours, unit string) {
		if hours != nil {
			parts = append(parts, fmt.Sprintf("%s of %s %s", console.Decimal(hours.Left), console.Decimal(hours.Budget+hours.Granted), unit))
		}
	}
	add(b.CoreHours, "core-hours")
	add(b.GPUHours, "GPU-hours")
	return strings.Join(parts, " and ") + " left this " + b.Period
}

func tenantLimits(t api.Tenant) string {
	var limits []string
	add := func(name string, limit int) {
		if limit > 0 {
			limits = append(limits, fmt.Sprintf("%s=%d", name, limit))
		}
	}
	add("max_running", t.MaxRunning)
	add("max_queued", t.MaxQueued)
	add("max_priority", t.MaxPriority)
	return strings.Join(limits, " ")
}
