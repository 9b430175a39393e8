// Package simulate is the commands that need no cluster: `usher simulate`,
// `usher tune` and `usher yarnsim`.
package simulate

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/internal/simulator/replay"
	replays "github.com/usher/usher/internal/simulator/report"
)

func NewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate TRACE",
		Short: "Replay a log of past jobs under other weights",
		Long: `Runs the log in virtual time through the scheduler and the weight plugins that a server uses, and
compares each config with first come, first served with backfill. It needs no server and no allocator.
TRACE is Standard Workload Format, Slurm's sacct output or CSV, gzipped or not; "-" is standard input.`,
		Example: `usher simulate -config queue.hcl jobs.swf.gz
usher simulate -config now.hcl -config next.hcl -procs 512 -report report.html sacct.txt
usher simulate -nodes 16 -node-cpu 64000 -node-gpus 8 sacct.txt
usher queue history -csv | usher simulate -nodes 8 -node-cpu 16000 -node-memory 64G -`,
		Args: cmdline.Arguments("TRACE"),
	}
	files := cmd.Flags().StringArray("config", nil, "Replay on the queue in `FILE`, which may be repeated; the default queue if none")
	input := addReplayFlags(cmd)
	jobsFile := cmd.Flags().String("jobs", "", "Write each job's outcome to `FILE`, as CSV")
	pageFile := cmd.Flags().String("report", "", "Write a page of charts to `FILE`, as HTML")
	tenants := cmd.Flags().Int("tenants", 10, "List the `N` tenants with the most jobs")
	asJSON := console.AddJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmdline.AtLeast(cmd, 1, "tenants"); err != nil {
			return err
		}
		if err := checkOutputs(append(args, *files...), *jobsFile, *pageFile); err != nil {
			return err
		}
		policies, workload, err := input.load(*files, args[0])
		if err != nil {
			return err
		}
		ctx, stop := cmdline.Interruptible(cmd)
		defer stop()
		comparison, err := compare(ctx, cmd, workload, policies)
		if err != nil {
			return err
		}
		comparison.Trace = filepath.Base(fileio.Name(args[0]))
		if err := writeOutput(*jobsFile, comparison.WriteJobs); err != nil {
			return err
		}
		if err := writeOutput(*pageFile, comparison.WritePage); err != nil {
			return err
		}
		if *asJSON {
			return console.PrintJSON(cmd, comparison.JSON())
		}
		return comparison.WriteText(cmd.OutOrStdout(), *tenants)
	}
	return cmd
}

// compare replays the baseline and the policies, side by side.
func compare(ctx context.Context, cmd *cobra.Command, workload *replay.Workload, policies []replay.Policy) (*replays.Comparison, error) {
	policies = slices.Insert(policies, 0, replay.Policy{Name: "baseline", Queue: replay.Baseline()})
	runs := make([]replays.Run, len(policies))
	progress := console.StartProgress(cmd.ErrOrStderr(), "Replaying", len(policies)*len(workload.Jobs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range policies {
		group.Go(func() error {
			weights := replay.NewWeights(workload, p.Plugins)
			defer weights.Close()
			result, err := replay.Run(ctx, workload, p.Queue, weights, progress.Step)
			if err != nil {
				return fmt.Errorf("%s: %w", p.Name, err)
			}
			runs[i] = replays.NewRun(p.Name, workload, p.Queue, result)
			return nil
		})
	}
	err := group.Wait()
	if progress.Stop(); err != nil {
		return nil, adviseOnPlugins(err)
	}
	for _, run := range runs {
		for _, warning := range run.Warnings {
			console.Warn(cmd.ErrOrStderr(), run.Name+": "+warning)
		}
	}
	return &replays.Comparison{Workload: workload, Baseline: runs[0], Configs: runs[1:]}, nil
}
