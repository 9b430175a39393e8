package simulate

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/cli/yarnreplay"
)

func NewYarnsimCommand() *cobra.Command {
	return cmdline.Group("yarnsim", "Experiment on a simulated YARN cluster", newYarnsimReplayCommand())
}

func newYarnsimReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Show how YARN clients get too many containers, and usher does not",
		Long: `Runs four clients against a simulated ResourceManager, and shows each heartbeat.
It replays four built-in traces or, given any flag but -json, a case of your own.

` + yarnreplay.Clients,
		Example: "usher yarnsim replay\nusher yarnsim replay -wanted 10 -heartbeat 500ms -grant 50ms -launch 500ms",
		Args:    cmdline.Arguments(),
	}
	asJSON := console.AddJSONFlag(cmd)
	own := yarnreplay.Scenario{Name: "custom"}
	flags := cmd.Flags()
	flags.IntVar(&own.Wanted, "wanted", 10, "Want `N` containers")
	flags.DurationVar(&own.Heartbeat, "heartbeat", 500*time.Millisecond, "Wait `TIME` between heartbeats")
	flags.DurationVar(&own.Grant, "grant", 200*time.Millisecond, "Have YARN take `TIME` to grant each container")
	flags.DurationVar(&own.Launch, "launch", time.Second, "Have each launch take `TIME`")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var scenarios []yarnreplay.Scenario
		if slices.ContainsFunc([]string{"wanted", "heartbeat", "grant", "launch"}, flags.Changed) {
			scenarios = append(scenarios, own)
		}
		comparison, err := yarnreplay.Compare(scenarios...)
		if err != nil {
			return exit.Usagef("%v", err)
		}
		if *asJSON {
			return console.PrintJSON(cmd, comparison.JSON())
		}
		return comparison.Print(cmd.OutOrStdout())
	}
	return cmd
}
