package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

func newQueueCommand() *cobra.Command {
	return group("queue", "See the order, the tenants and the history, and configure queues",
		newQueueJobsCommand(),
		newQueueTenantsCommand(),
		newQueueShowCommand(),
		newQueueApplyCommand(),
		newQueueListCommand(),
		newQueueHistoryCommand(),
		newQueuePauseCommand(),
		newQueueResumeCommand(),
		newQueueDeleteCommand(),
	)
}

func newQueuePauseCommand() *cobra.Command {
	return queueAction(&cobra.Command{
		Use:     "pause [QUEUE]",
		Short:   "Keep a queue from starting jobs",
		Long:    "The queue still takes jobs, and what runs goes on.",
		Example: "usher queue pause\nusher queue pause gpu",
		Args:    arguments("[QUEUE]"),
	}, (*api.Client).PauseQueue, "Paused queue %s. Nothing starts there until it is resumed.")
}

func newQueueResumeCommand() *cobra.Command {
	return queueAction(&cobra.Command{
		Use:     "resume [QUEUE]",
		Short:   "Let a paused queue start jobs again",
		Example: "usher queue resume",
		Args:    arguments("[QUEUE]"),
	}, (*api.Client).ResumeQueue, "Resumed queue %s.")
}

func newQueueDeleteCommand() *cobra.Command {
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
		return arguments("QUEUE")(cmd, args)
	}
	return cmd
}

func queueAction(cmd *cobra.Command, act func(*api.Client, context.Context, string) error, done string) *cobra.Command {
	flags := addClientFlags(cmd).withQueue(cmd)
	cmd.RunE = flags.runE(func(client *api.Client, args []string) error {
		err := act(client, cmd.Context(), flags.queueName(args))
		if err == nil {
			say(cmd, done, flags.queueName(args))
		}
		return err
	})
	return cmd
}
