package job

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
)

func newHoldCommand() *cobra.Command {
	return jobSwitch(&cobra.Command{
		Use:     "hold JOB...",
		Short:   "Keep jobs from starting",
		Long:    "Tasks that already run go on. A held job keeps its age, but gains no more.",
		Example: "usher job hold train",
	}, (*api.Client).Hold, func() string { return "Held" })
}

func newReleaseCommand() *cobra.Command {
	return jobSwitch(&cobra.Command{
		Use:     "release JOB...",
		Short:   "Let held jobs start",
		Example: "usher job release train",
	}, (*api.Client).Release, func() string { return "Released" })
}

func jobSwitch(cmd *cobra.Command, change func(*api.Client, context.Context, string) (*api.JobChange, error), done func() string) *cobra.Command {
	cmd.Args = cmdline.Arguments("JOB...")
	cmd.RunE = remote.AddFlags(cmd).WithNamespace(cmd).RunE(func(client *api.Client, args []string) error {
		return forEachJob(cmd, args, func(id string) error {
			changed, err := change(client, cmd.Context(), id)
			if err == nil {
				console.WarnEach(cmd, changed.Warnings)
				console.Say(cmd, "%s %s.", done(), id)
			}
			return err
		})
	})
	return cmd
}
