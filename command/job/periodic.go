package job

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
)

func newPeriodicForceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "force JOB",
		Short:   "Launch a periodic job now",
		Long:    "Prints the child's ID. It queues like any other job, and the schedule is unchanged.",
		Example: "usher job periodic force nightly",
		Args:    cmdline.Arguments("JOB"),
	}
	next := addSubmitFlags(cmd)
	cmd.RunE = remote.AddFlags(cmd).WithNamespace(cmd).RunE(func(client *api.Client, args []string) error {
		evaluationID, _, err := client.Nomad().Jobs().PeriodicForce(args[0], remote.Writing(cmd.Context()))
		if err != nil {
			return err
		}
		evaluation, _, err := client.Nomad().Evaluations().Info(evaluationID, remote.Reading(cmd.Context()))
		if err != nil {
			return exit.Advise(err, "The child was launched all the same; %s lists it.", console.JobCommandLine("status", "", args[0]))
		}
		return next.submitted(cmd, client, evaluation.JobID)
	})
	return cmd
}
