package queue

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newGrantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grant TENANT",
		Short: "Add to a tenant's budget for the current period",
		Long: `The grant lapses when the budget renews, and is in the audit log. A negative amount takes back an
earlier grant. The budgets of the tenants above it still hold.`,
		Example: `usher queue grant -gpu-hours 500 ml
usher queue grant -queue cpu -core-hours 10000 vision`,
		Args: cmdline.Arguments("TENANT"),
	}
	flags := remote.AddFlags(cmd).WithQueue(cmd)
	var grant api.BudgetGrant
	cmd.Flags().Float64Var(&grant.CoreHours, "core-hours", 0, "Add `N` core-hours")
	cmd.Flags().Float64Var(&grant.GPUHours, "gpu-hours", 0, "Add `N` GPU-hours")
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		if size := math.Abs(grant.CoreHours) + math.Abs(grant.GPUHours); !(size > 0) || math.IsInf(size, 0) {
			return exit.Usagef("say how many hours to grant, with -core-hours or -gpu-hours")
		}
		budget, err := client.GrantBudget(cmd.Context(), flags.Queue, args[0], grant)
		if err != nil {
			return err
		}
		if *asJSON {
			return console.PrintJSON(cmd, budget)
		}
		console.Say(cmd, "Tenant %s has %s, until %s.", args[0], describeBudget(budget), terminal.Time(budget.Renews))
		return nil
	})
	return cmd
}
