package command

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/terminal"
)

func newJobStopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop [JOB...]",
		Short: "Stop jobs, or all the waiting jobs of a tenant or a parent",
		Long: `A stopped job leaves the queue and its tasks are ended. -tenant and -parent leave alone the jobs
that have something running.`,
		Example: `usher job stop train
usher job stop -tenant research
usher job stop -parent render`,
		Args: arguments("[JOB...]"),
	}
	flags := addClientFlags(cmd).withNamespace(cmd).withQueue(cmd)
	var waiting api.StopRequest
	cmd.Flags().StringVar(&waiting.Tenant, "tenant", "", "Stop the waiting jobs of the tenant `NAME`")
	cmd.Flags().StringVar(&waiting.Parent, "parent", "", "Stop the waiting children of a parameterized or periodic `JOB`")
	purge := cmd.Flags().Bool("purge", false, "Also remove the job now, without waiting for it to be collected")
	// Scripts written for Nomad pass these. This command never waits and never asks.
	for _, name := range []string{"detach", "yes"} {
		cmd.Flags().Bool(name, false, "")
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.RunE = flags.runE(func(client *api.Client, args []string) error {
		switch inBulk := waiting != (api.StopRequest{}); {
		case inBulk == (len(args) > 0):
			return usagef("give either jobs' IDs, or -tenant or -parent")
		case !inBulk:
			return forEachJob(cmd, args, func(id string) error {
				_, _, err := client.Nomad().Jobs().Deregister(id, *purge, writing(cmd.Context()))
				if err == nil {
					say(cmd, "Stopped %s.", id)
				}
				return err
			})
		case *purge:
			return usagef("-purge needs jobs' IDs")
		case waiting.Parent == "" && cmd.Flags().Changed("namespace"):
			return usagef("-tenant stops a tenant's waiting jobs in every namespace: leave out -namespace, or give jobs' IDs")
		}
		waiting.Queue = flags.queue
		result, err := client.StopWaiting(cmd.Context(), waiting)
		if err == nil {
			say(cmd, "Stopped %s.", terminal.Count(result.Stopped, "waiting job"))
		}
		return err
	})
	return cmd
}

// forEachJob acts on every job, and reports each refusal without letting it spare the rest.
func forEachJob(cmd *cobra.Command, ids []string, act func(id string) error) error {
	var failure error
	for _, id := range ids {
		if err := act(id); isOutage(err) {
			return err
		} else if err != nil {
			failure = exitCode(report(cmd.ErrOrStderr(), cmd, err))
		}
	}
	return failure
}
