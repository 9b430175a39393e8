package queue

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newTenantsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tenants [QUEUE]",
		Short: "Show each tenant's usage, share and limits",
		Long: `USAGE is size (MHz, plus MB, plus the price of GPUs and the like) times seconds, halved every
half_life. SHARE is the tenant's part of all usage, and DUE the part that its SHARES entitle it to.`,
		Example: `usher queue tenants
usher queue tenants -reset research`,
		Args: cmdline.Arguments("[QUEUE]"),
	}
	flags := remote.AddFlags(cmd).WithQueue(cmd)
	list := remote.AddListFlags(cmd, "Running != 0")
	reset := cmd.Flags().String("reset", "", "Forget the past usage of the tenant `NAME`")
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		queue := flags.QueueName(args)
		if cmd.Flags().Changed("reset") {
			err := client.ResetTenant(cmd.Context(), queue, *reset)
			if err == nil {
				console.Say(cmd, "Forgot the past usage of tenant %s in queue %s.", *reset, queue)
			}
			return err
		}
		page, err := remote.Fetch(cmd.Context(), client.QueueTenants, api.ListOptions{Queue: queue, Filter: list.Filter, PerPage: list.Limit()})
		if err != nil {
			return err
		}
		defer list.NoteCut(len(page.Entries), page.NextToken)
		switch {
		case *list.JSON:
			return console.PrintJSON(cmd, page.Entries)
		case len(page.Entries) == 0:
			console.Note(cmd, "No tenants to show. One appears with its first job.")
			return nil
		}
		table := terminal.NewTable("TENANT", ">QUEUED", ">RUNNING", ">USAGE", ">SHARE", ">DUE", ">SHARES", "LIMITS")
		for _, t := range page.Entries {
			table.Row(t.Name, t.Queued, t.Running, terminal.Number(int64(t.Usage)), percent(t.Share), percent(t.Due), t.Shares, tenantLimits(t))
		}
		return table.Print(cmd.OutOrStdout())
	})
	return cmd
}

func percent(part float64) string { return fmt.Sprintf("%.1f%%", 100*part) }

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
