package job

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
)

// checkPatience keeps a server that hangs from holding up a workflow's other checks for long.
const checkPatience = 15 * time.Second

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check JOB",
		Short: "Print running, success or failed, for a workflow engine",
		Long: `It prints one of those words and exits with 0, whatever happens. A job that waits is running, and so is
any job while no server can say. One that neither the queue nor its history knows has failed.`,
		Example: "usher job check train",
		Args:    cmdline.Arguments("JOB"),
	}
	cmd.RunE = remote.AddFlags(cmd).WithNamespace(cmd).RunE(func(client *api.Client, args []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), checkPatience)
		defer cancel()
		result, err := client.Result(ctx, args[0], 0)
		if err != nil {
			console.Warn(cmd.ErrOrStderr(), api.Cause(err).Error())
		}
		switch outcome := remote.Value(result).Outcome; {
		case outcome == api.Succeeded:
			console.Say(cmd, "success")
		case outcome != "" || api.IsNotFound(err):
			console.Say(cmd, "failed")
		default:
			console.Say(cmd, "running")
		}
		return nil
	})
	return cmd
}
