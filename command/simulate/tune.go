package simulate

import (
	"cmp"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/simulator/replay"
	replays "github.com/usher/usher/internal/simulator/report"
	"github.com/usher/usher/internal/simulator/tuner"
)

func NewTuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune TRACE",
		Short: "Search for the weights that suit a log of past jobs",
		Long: `Looks for the lowest mean slowdown on the first two thirds of the log, within a bound on the worst wait
and on how much worse any tenant with many jobs fares. It then checks the winner on the last third,
and writes a config for "usher queue apply". If it finds nothing better, it says so and writes the
starting config. The same seed gives the same result on any number of cores.`,
		Example: `usher tune -out tuned.hcl jobs.swf.gz
usher tune -config queue.hcl -max-wait 2d -procs 512 -out tuned.hcl sacct.txt`,
		Args: cmdline.Arguments("TRACE"),
	}
	var options tuner.Options
	file := cmd.Flags().String("config", "", "Start from the queue in `FILE`, and keep its allocator, tenants and limits")
	out := cmd.Flags().String("out", "", "Write the config to `FILE` (required)")
	cmd.Flags().Var((*cmdline.DurationFlag)(&options.MaxWait), "max-wait", "Let no job wait longer than `DURATION`; 1.5 times the baseline's worst wait if not given")
	cmd.Flags().Float64Var(&options.TenantBound, "tenant-bound", tuner.DefaultTenantBound,
		"Let no tenant with many jobs fare more than `TIMES` worse than under the baseline; 0 for no bound. Unless given, it rises to what the starting config does, up to 3")
	cmd.Flags().IntVar(&options.Trials, "trials", tuner.DefaultTrials, "Try `N` configs")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 1, "Start the search from the seed `N`")
	input := addReplayFlags(cmd)
	asJSON := console.AddJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var files []string
		if *file != "" {
			files = []string{*file}
		}
		if err := checkTuneFlags(cmd, options, *out, append(args, files...)); err != nil {
			return err
		}
		policies, workload, err := input.load(files, args[0])
		if err != nil {
			return err
		}
		start := policies[0]
		options.Lenient = !cmd.Flags().Changed("tenant-bound")
		result, err := tune(cmd, workload, start, options)
		if err != nil {
			return adviseOnPlugins(err)
		}
		if err := writeOutput(*out, func(w io.Writer) error {
			_, err := io.WriteString(w, config.Render(result.Queue))
			return err
		}); err != nil {
			return err
		}
		console.WarnEach(cmd, result.Best.Warnings)
		if *asJSON {
			return console.PrintJSON(cmd, result)
		}
		console.Say(cmd, "%s", replays.Describe(workload))
		return printTuning(cmd, result, options, *out)
	}
	return cmd
}

func checkTuneFlags(cmd *cobra.Command, options tuner.Options, out string, inputs []string) error {
	if out == "" {
		return exit.Usagef("say where to write the config with -out FILE")
	}
	if bound := options.TenantBound; bound != 0 && !(bound >= 1) {
		return exit.Usagef("-tenant-bound cannot be %v: give 1 or more, or 0 for no bound", bound)
	}
	return cmp.Or(cmdline.AtLeast(cmd, 1, "trials"), checkOutputs(inputs, out))
}

func tune(cmd *cobra.Command, workload *replay.Workload, start replay.Policy, options tuner.Options) (*tuner.Result, error) {
	ctx, stop := cmdline.Interruptible(cmd)
	defer stop()
	// A replay makes much garbage around a small heap, and no core is idle to collect it.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	weights := replay.NewWeights(workload, start.Plugins)
	defer weights.Close()
	progress := console.StartProgress(cmd.ErrOrStderr(), "Tuning", options.Trials)
	defer progress.Stop()
	options.Start, options.Tried = start.Queue, progress.Step
	return tuner.Tune(ctx, workload, weights, options)
}

func printTuning(cmd *cobra.Command, result *tuner.Result, options tuner.Options, out string) error {
	bounds := "a worst wait of " + replays.Seconds(result.MaxWait)
	if result.TenantBound > 0 {
		bounds += fmt.Sprintf(" and a setback of %v", result.TenantBound)
	}
	console.Say(cmd, "Tried %s on the first two thirds, within %s.", terminal.Count(options.Trials, "config"), bounds)
	console.Say(cmd, "A setback is how many times worse than under the baseline the hardest-hit tenant with many jobs fares.\n")
	table := terminal.NewTable("PART", "CONFIG", ">JOBS", ">MEAN WAIT", ">P95 WAIT", ">WORST WAIT", ">SLOWDOWN", ">SETBACK", "BOUNDS")
	for _, part := range []struct {
		name                  string
		baseline, start, best tuner.Score
	}{
		{"fitted", result.Baseline.Fitted, result.Start.Fitted, result.Best.Fitted},
		{"unseen", result.Baseline.Unseen, result.Start.Unseen, result.Best.Unseen},
		{"whole", result.Baseline.Whole, result.Start.Whole, result.Best.Whole},
	} {
		addScore(table, part.name, "baseline", part.baseline)
		addScore(table, part.name, "starting", part.start)
		addScore(table, part.name, "tuned", part.best)
	}
	if err := table.Print(cmd.OutOrStdout()); err != nil {
		return err
	}
	console.Say(cmd, "")
	printVerdict(cmd, result, out)
	return nil
}

func addScore(table *terminal.Table, part, name string, s tuner.Score) {
	setback, bounds := "", terminal.Green.Of("kept")
	if s.WorstTenant != "" {
		setback = fmt.Sprintf("%.2f", s.Setback)
	}
	if !s.WithinBounds {
		bounds = terminal.Red.Of("exceeded")
	}
	table.Row(part, name, terminal.Number(s.Jobs), replays.Seconds(s.MeanWait), replays.Seconds(s.P95Wait), replays.Seconds(s.MaxWait),
		fmt.Sprintf("%.2f", s.Slowdown), setback, bounds)
}

var whyNotTuned = map[tuner.Verdict]string{
	tuner.OutOfBounds: "no config kept within the bounds. Raise -max-wait, -tenant-bound or -trials",
	tuner.NoGain:      "no config within the bounds beat the starting one",
	tuner.Overfitted:  "the best config did not beat the starting one on the unseen part",
}

func printVerdict(cmd *cobra.Command, result *tuner.Result, out string) {
	if result.Verdict != tuner.Improved {
		console.Say(cmd, "Found nothing better: %s.\nWrote the starting config to %s.", whyNotTuned[result.Verdict], out)
		return
	}
	unseen := result.Best.Unseen
	console.Say(cmd, "On the unseen part the tuned config has a slowdown of %.2f, against the starting config's %.2f and the baseline's %.2f.",
		unseen.Slowdown, result.Start.Unseen.Slowdown, result.Baseline.Unseen.Slowdown)
	if unseen.Slowdown >= result.Start.Unseen.Slowdown {
		console.Say(cmd, "It is no faster than the starting config, and wins only by keeping the bounds on the fitted part.")
	}
	if unseen.Slowdown >= result.Baseline.Unseen.Slowdown {
		console.Say(cmd, "It is no better than the baseline there.")
	}
	if !unseen.WithinBounds {
		console.Say(cmd, "It exceeds the bounds there: look at the table, or at \"usher simulate -report\", before you apply it.")
	}
	console.Say(cmd, "Wrote %s. To see what it would change: usher queue apply -dry-run %s", out, console.ShellWord(out))
}
