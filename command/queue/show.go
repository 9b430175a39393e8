package queue

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [QUEUE]",
		Short: "Print the config in force, with its version and source",
		Long:  "The output is HCL that `usher queue apply` takes.",
		Example: `usher queue show
usher queue show gpu > gpu.hcl`,
		Args: cmdline.Arguments("[QUEUE]"),
	}
	flags := remote.AddFlags(cmd).WithQueue(cmd)
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		queue, err := client.Queue(cmd.Context(), flags.QueueName(args))
		if err != nil {
			return err
		}
		if *asJSON {
			return console.PrintJSON(cmd, queue)
		}
		console.Say(cmd, "# Version %d, applied %s\n# Source: %s", queue.Version, terminal.Time(queue.ApplyTime), queue.Source)
		if queue.Paused {
			console.Say(cmd, "# The queue is paused.")
		}
		_, err = io.WriteString(terminal.Filter(cmd.OutOrStdout()), queue.HCL)
		return err
	})
	return cmd
}
