package job

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
)

func newPriorityCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "priority JOB PRIORITY",
		Short:   "Change a job's base priority",
		Long:    "PRIORITY runs from 1 to 100, and higher goes first. The job keeps its age.",
		Example: "usher job priority train 80",
		Args:    cmdline.Arguments("JOB", "PRIORITY"),
	}
	cmd.RunE = remote.AddFlags(cmd).WithNamespace(cmd).RunE(func(client *api.Client, args []string) error {
		priority, err := strconv.Atoi(args[1])
		if err != nil {
			return exit.Usagef("PRIORITY cannot be %q: give a whole number from 1 to 100", args[1])
		}
		changed, err := client.SetPriority(cmd.Context(), args[0], priority)
		if err != nil {
			return err
		}
		console.WarnEach(cmd, changed.Warnings)
		console.Say(cmd, "Set the priority of %s to %d.", args[0], priority)
		return nil
	})
	return cmd
}
