package command

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
)

func newQueueShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [QUEUE]",
		Short: "Print the config in force, with its version and source",
		Long:  "The output is HCL that `usher queue apply` takes.",
		Example: `usher queue show
usher queue show gpu > gpu.hcl`,
		Args: arguments("[QUEUE]"),
	}
	flags := addClientFlags(cmd).withQueue(cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = flags.runE(func(client *api.Client, args []string) error {
		queue, err := client.Queue(cmd.Context(), flags.queueName(args))
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, queue)
		}
		say(cmd, "# Version %d, applied %s\n# Source: %s", queue.Version, terminal.Time(queue.ApplyTime), queue.Source)
		if queue.Paused {
			say(cmd, "# The queue is paused.")
		}
		_, err = io.WriteString(terminal.Filter(cmd.OutOrStdout()), queue.HCL)
		return err
	})
	return cmd
}
