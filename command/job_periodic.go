package command

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

func newJobPeriodicForceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "force JOB",
		Short:   "Launch a periodic job now",
		Long:    "Prints the child's ID. It queues like any other job, and the schedule is unchanged.",
		Example: "usher job periodic force nightly",
		Args:    arguments("JOB"),
	}
	next := addSubmitFlags(cmd)
	cmd.RunE = addClientFlags(cmd).withNamespace(cmd).runE(func(client *api.Client, args []string) error {
		evaluationID, _, err := client.Nomad().Jobs().PeriodicForce(args[0], writing(cmd.Context()))
		if err != nil {
			return err
		}
		evaluation, _, err := client.Nomad().Evaluations().Info(evaluationID, reading(cmd.Context()))
		if err != nil {
			return advise(err, "The child was launched all the same; %s lists it.", jobCommandLine("status", "", args[0]))
		}
		return next.submitted(cmd, client, evaluation.JobID)
	})
	return cmd
}
