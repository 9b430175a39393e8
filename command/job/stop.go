package job

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newStopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop [JOB...]",
		Short: "Stop jobs, or all that a tenant, a user or a parent has waiting",
		Long: `A stopped job leaves the queue and its tasks are ended. -tenant, -user and -parent stop only
what has not started, unless -running is given, and leave alone the jobs that are not yours to stop.`,
		Example: `usher job stop train
usher job stop -index 7,100-200 sweep
usher job stop -tenant research
usher job stop -user ada -running
usher job stop -parent render`,
		Args: cmdline.Arguments("[JOB...]"),
	}
	flags := remote.AddFlags(cmd).WithNamespace(cmd)
	var waiting api.StopRequest
	cmd.Flags().StringVar(&waiting.Queue, "queue", "", "With -tenant, -user or -parent: stop only jobs of the queue `NAME`, not of every queue")
	cmd.Flags().StringVar(&waiting.Tenant, "tenant", "", "Stop the waiting jobs of the tenant `NAME`")
	cmd.Flags().StringVar(&waiting.Parent, "parent", "", "Stop the waiting children of a parameterized or periodic `JOB`")
	cmd.Flags().StringVar(&waiting.User, "user", "", "Stop the waiting jobs of the user `NAME`")
	cmd.Flags().BoolVar(&waiting.Running, "running", false, "With -tenant, -user or -parent: stop what runs as well")
	var some api.StopIndicesRequest
	cmd.Flags().StringVar(&some.Indices, "index", "", "Stop only these `INDICES` of an array, such as 7,100-200")
	cmd.Flags().StringVar(&some.Group, "group", "", "With -index: the group's `NAME`, if the job has several")
	purge := cmd.Flags().Bool("purge", false, "Also remove the job now, without waiting for it to be collected")
	// Scripts written for Nomad pass these. This command never waits and never asks.
	for _, name := range []string{"detach", "yes"} {
		cmd.Flags().Bool(name, false, "")
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		switch inBulk := waiting.Tenant+waiting.User+waiting.Parent != ""; {
		case inBulk == (len(args) > 0):
			return exit.Usagef("give either jobs' IDs, or -tenant, -user or -parent")
		case cmd.Flags().Changed("index") || cmd.Flags().Changed("group"):
			if len(args) != 1 || *purge || some.Indices == "" {
				return exit.Usagef("give -index some indices and one job, and no -purge")
			}
			result, err := client.StopIndices(cmd.Context(), args[0], some)
			if err == nil {
				console.Say(cmd, "Stopped %s of %s.", terminal.Count(result.Stopped, "task"), args[0])
			}
			return err
		case !inBulk:
			return forEachJob(cmd, args, func(id string) error {
				_, _, err := client.Nomad().Jobs().Deregister(id, *purge, remote.Writing(cmd.Context()))
				if err == nil {
					console.Say(cmd, "Stopped %s.", id)
				}
				return err
			})
		case *purge:
			return exit.Usagef("-purge needs jobs' IDs")
		case waiting.Parent == "" && cmd.Flags().Changed("namespace"):
			return exit.Usagef("-tenant and -user stop waiting jobs in every namespace: leave out -namespace, or give jobs' IDs")
		}
		result, err := client.StopWaiting(cmd.Context(), waiting)
		if err == nil {
			printStopped(cmd, waiting, result)
		}
		return err
	})
	return cmd
}

func printStopped(cmd *cobra.Command, request api.StopRequest, result *api.StopResult) {
	if request.Running {
		console.Say(cmd, "Stopped %s.", terminal.Count(result.Stopped, "job"))
	} else {
		console.Say(cmd, "Stopped %s.", terminal.Count(result.Stopped, "waiting job"))
	}
	if result.RunningJobs > 0 && !request.Running {
		console.Say(cmd, "Still running: %s of %s. To stop those too, repeat this with -running.",
			terminal.Count(result.RunningAllocations, "allocation"), terminal.Count(result.RunningJobs, "job"))
	}
	if result.Denied > 0 {
		console.Say(cmd, "Left alone: %s of other users.", terminal.Count(result.Denied, "job"))
	}
}

// forEachJob acts on every job, and reports each refusal without letting it spare the rest.
func forEachJob(cmd *cobra.Command, ids []string, act func(id string) error) error {
	var failure error
	for _, id := range ids {
		if err := act(id); remote.IsOutage(err) {
			return err
		} else if err != nil {
			failure = exit.Code(exit.Report(cmd.ErrOrStderr(), cmd, err))
		}
	}
	return failure
}
