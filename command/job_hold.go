package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

func newJobHoldCommand() *cobra.Command {
	return jobSwitch(&cobra.Command{
		Use:     "hold JOB...",
		Short:   "Keep jobs from starting",
		Long:    "Tasks that already run go on. A held job keeps its age, but gains no more.",
		Example: "usher job hold train",
	}, (*api.Client).Hold, "Held")
}

func newJobReleaseCommand() *cobra.Command {
	return jobSwitch(&cobra.Command{
		Use:     "release JOB...",
		Short:   "Let held jobs start",
		Example: "usher job release train",
	}, (*api.Client).Release, "Released")
}

func jobSwitch(cmd *cobra.Command, change func(*api.Client, context.Context, string) (*api.JobChange, error), done string) *cobra.Command {
	cmd.Args = arguments("JOB...")
	cmd.RunE = addClientFlags(cmd).withNamespace(cmd).runE(func(client *api.Client, args []string) error {
		return forEachJob(cmd, args, func(id string) error {
			changed, err := change(client, cmd.Context(), id)
			if err == nil {
				warnEach(cmd, changed.Warnings)
				say(cmd, "%s %s.", done, id)
			}
			return err
		})
	})
	return cmd
}
