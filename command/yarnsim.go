package command

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/terminal"
	"github.com/usher/usher/plugins/yarnsim"
)

func newYarnsimCommand() *cobra.Command {
	return group("yarnsim", "Experiment on a simulated YARN cluster", newYarnsimReplayCommand())
}

func newYarnsimReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Show how YARN clients get too many containers, and usher does not",
		Long: `Runs four clients against a simulated ResourceManager, and shows each heartbeat.
It replays four built-in traces or, given any flag but -json, a case of your own.

` + replayClients,
		Example: "usher yarnsim replay\nusher yarnsim replay -wanted 10 -heartbeat 500ms -grant 50ms -launch 500ms",
		Args:    arguments(),
	}
	asJSON := addJSONFlag(cmd)
	own := yarnsim.Scenario{Name: "custom"}
	flags := cmd.Flags()
	flags.IntVar(&own.Wanted, "wanted", 10, "Want `N` containers")
	flags.DurationVar(&own.Heartbeat, "heartbeat", 500*time.Millisecond, "Wait `TIME` between heartbeats")
	flags.DurationVar(&own.Grant, "grant", 200*time.Millisecond, "Have YARN take `TIME` to grant each container")
	flags.DurationVar(&own.Launch, "launch", time.Second, "Have each launch take `TIME`")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		scenarios := yarnsim.Traces()
		if slices.ContainsFunc([]string{"wanted", "heartbeat", "grant", "launch"}, flags.Changed) {
			scenarios = []yarnsim.Scenario{own}
		}
		var all []yarnsim.Result
		for _, scenario := range scenarios {
			results, err := yarnsim.Replay(scenario)
			if err != nil {
				return usagef("%v", err)
			}
			if all = append(all, results...); *asJSON {
				continue
			}
			say(cmd, "Scenario %s: %s\n", scenario.Name, scenario.String())
			if err := printReplay(cmd.OutOrStdout(), results); err != nil {
				return err
			}
			say(cmd, "")
		}
		if *asJSON {
			return printJSON(cmd, all)
		}
		say(cmd, "Each cell is asked/granted, with - where no count was sent, and (+N) for the excess.\n\n"+replayClients)
		return nil
	}
	return cmd
}

const replayClients = `every-heartbeat  states how many it still lacks in every heartbeat
blocking-launch  does the same, and subtracts a container only after the last launch
hadoop           states the count when it has changed, and launches in the background
usher            asks once, with the code that runs in production`

// printReplay prints a row for each heartbeat, and a column for each client.
func printReplay(w io.Writer, results []yarnsim.Result) error {
	headers, rows := []string{"HEARTBEAT"}, 0
	granted, excess := []any{"granted"}, []any{"excess"}
	for _, result := range results {
		headers, rows = append(headers, result.Client), max(rows, len(result.Heartbeats))
		style := terminal.Green
		if result.Excess > 0 {
			style = terminal.Red
		}
		granted, excess = append(granted, result.Granted), append(excess, style.Of(result.Excess))
	}
	table := terminal.NewTable(headers...)
	for i := range rows {
		row := []any{i + 1}
		for _, result := range results {
			row = append(row, heartbeatCell(result.Heartbeats, i))
		}
		table.Row(row...)
	}
	table.Row(granted...)
	table.Row(excess...)
	return table.Print(w)
}

func heartbeatCell(heartbeats []yarnsim.Heartbeat, i int) string {
	if i >= len(heartbeats) {
		return " "
	}
	beat, asked := heartbeats[i], "-"
	if beat.Asked != nil {
		asked = strconv.Itoa(*beat.Asked)
	}
	if beat.Excess > 0 {
		return fmt.Sprintf("%s/%d (+%d)", asked, beat.Granted, beat.Excess)
	}
	return fmt.Sprintf("%s/%d", asked, beat.Granted)
}
