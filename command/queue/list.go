package queue

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the queues",
		Example: "usher queue list",
		Args:    cmdline.Arguments(),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		queues, err := client.Queues(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return console.PrintJSON(cmd, queues)
		case len(queues) == 0:
			console.Note(cmd, "No queues. Create one with `usher queue apply FILE`.")
			return nil
		}
		table := terminal.NewTable("QUEUE", "STATE", "ALLOCATOR", ">QUEUED", ">RUNNING", ">VERSION", "WEIGHTS")
		for _, q := range queues {
			state := terminal.Green.Of("active")
			if q.Paused {
				state = terminal.Yellow.Of("paused")
			} else if slices.ContainsFunc(q.Drains, func(d api.Drain) bool { return d.Node == "" && d.InForce }) {
				state = terminal.Yellow.Of("drained")
			}
			var weights []string
			for _, name := range slices.Sorted(maps.Keys(q.Weights)) {
				weights = append(weights, fmt.Sprintf("%s=%v", name, q.Weights[name]))
			}
			table.Row(q.Name, state, q.Allocator, q.Queued, q.Running, q.Version, strings.Join(weights, " "))
		}
		return table.Print(cmd.OutOrStdout())
	})
	return cmd
}
