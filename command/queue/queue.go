// Package queue is `usher queue` and `usher namespace`.
package queue

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
)

func NewCommand() *cobra.Command {
	return cmdline.Group("queue", "See the order, the tenants and the history, and configure queues",
		newJobsCommand(),
		newRunningCommand(),
		newTenantsCommand(),
		newGrantCommand(),
		newShowCommand(),
		newApplyCommand(),
		newListCommand(),
		newHistoryCommand(),
		newPauseCommand(),
		newResumeCommand(),
		newDrainCommand(),
		newDrainsCommand(),
		newDeleteCommand(),
	)
}

func newPauseCommand() *cobra.Command {
	return queueAction(&cobra.Command{
		Use:     "pause [QUEUE]",
		Short:   "Keep a queue from starting jobs",
		Long:    "The queue still takes jobs, and what runs goes on.",
		Example: "usher queue pause\nusher queue pause gpu",
		Args:    cmdline.Arguments("[QUEUE]"),
	}, (*api.Client).PauseQueue, "Paused queue %s. Nothing starts there until it is resumed.")
}

func newResumeCommand() *cobra.Command {
	return queueAction(&cobra.Command{
		Use:     "resume [QUEUE]",
		Short:   "Let a paused queue start jobs again",
		Example: "usher queue resume",
		Args:    cmdline.Arguments("[QUEUE]"),
	}, (*api.Client).ResumeQueue, "Resumed queue %s.")
}

func newDeleteCommand() *cobra.Command {
	cmd := queueAction(&cobra.Command{
		Use:     "delete QUEUE",
		Short:   "Delete a queue that has no unfinished jobs",
		Example: "usher queue delete gpu",
	}, (*api.Client).DeleteQueue, "Deleted queue %s.")
	cmd.Flags().Lookup("queue").Hidden = true
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && cmd.Flags().Changed("queue") {
			return nil
		}
		return cmdline.Arguments("QUEUE")(cmd, args)
	}
	return cmd
}

func queueAction(cmd *cobra.Command, act func(*api.Client, context.Context, string) error, done string) *cobra.Command {
	flags := remote.AddFlags(cmd).WithQueue(cmd)
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		err := act(client, cmd.Context(), flags.QueueName(args))
		if err == nil {
			console.Say(cmd, done, flags.QueueName(args))
		}
		return err
	})
	return cmd
}
