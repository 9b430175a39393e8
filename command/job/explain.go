package job

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cli/scoretable"
	"github.com/usher/usher/internal/lib/terminal"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain JOB",
		Short: "Say why a job is not running, and when it will",
		Long: `For a waiting job: its position, the one thing that it waits for, an estimated start, and each
weight's arithmetic. For one that has started: how it came to be next, and its score at that moment.`,
		Example: "usher job explain train",
		Args:    cmdline.Arguments("JOB"),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).WithNamespace(cmd).RunE(func(client *api.Client, args []string) error {
		job, err := findJob(cmd.Context(), client, args[0])
		if err != nil {
			return err
		}
		if job.Batch != nil && *asJSON {
			return console.PrintJSON(cmd, job)
		} else if job.Batch != nil {
			console.Say(cmd, "%s is a batch: %s.", job.ID, describeBatch(job.Batch))
			return nil
		}
		e, err := client.Explain(cmd.Context(), job.ID)
		if err != nil {
			return err
		}
		if *asJSON {
			return console.PrintJSON(cmd, e)
		}
		return printExplanation(cmd, e)
	})
	return cmd
}

func printExplanation(cmd *cobra.Command, e *api.Explanation) error {
	console.Say(cmd, "%s\n", terminal.Bold.Of(headline(e)))
	var facts terminal.Table
	facts.Row("Queue", e.Queue)
	facts.Row("Tenant", e.Tenant)
	facts.Row("Owner", e.Owner)
	addAmounts(&facts, e)
	if p := e.Placement; p != nil {
		facts.Row("Started", fmt.Sprintf("%s, after waiting %s", terminal.Time(p.Time), terminal.Duration(p.Waited)))
		facts.Row("Chosen as", describeRoute(p.Route))
	}
	if e.Waiting != nil {
		addWaitingFacts(&facts, e.Waiting)
	}
	addPreemption(&facts, e)
	addExpectation(&facts, e.Expectation)
	if e.Result != nil {
		facts.Row("Result", console.StatusStyle(string(e.Result.Outcome)).Of(describeResult(e.Result)))
		if used := describeUsage(e.Result); used != "" {
			facts.Row("Used", used)
		}
	}
	if e.FromHistory {
		facts.Row("Source", "the history; the job itself has been collected")
	}
	if err := facts.Print(cmd.OutOrStdout()); err != nil {
		return err
	}
	if w := e.Waiting; w != nil {
		if err := printScore(cmd, "SCORE NOW", w.BasePriority, w.Factors, w.AdjustedPriority); err != nil {
			return err
		}
		for _, weight := range slices.Sorted(maps.Keys(w.Levels)) {
			console.Say(cmd, "")
			if err := scoretable.Levels(weight, w.Levels[weight]).Print(cmd.OutOrStdout()); err != nil {
				return err
			}
		}
	}
	if p := e.Placement; p != nil {
		return printScore(cmd, "SCORE AT START", p.BasePriority, p.Factors, p.AdjustedPriority)
	}
	return nil
}

func addWaitingFacts(facts *terminal.Table, w *api.Waiting) {
	facts.Row("Position", fmt.Sprintf("%s of %s%s", terminal.Number(w.Position), terminal.Number(w.Total), console.Staleness(w.RankingAge)))
	if w.Unplaced > 1 {
		facts.Row("To place", terminal.Count(w.Unplaced, "allocation"))
	}
	facts.Row("Waited", terminal.Duration(w.Waited))
	facts.Row("Reason", w.Reason)
	startsAt := func(label string, at time.Time, assumes string) {
		facts.Row(label, fmt.Sprintf("starts in %s, at %s", terminal.Duration(time.Until(at)), terminal.Time(at)))
		facts.Row(terminal.Faint.Of(""), terminal.Faint.Of(assumes))
	}
	if !w.LikelyStart.IsZero() && !w.LikelyStart.Equal(w.EstimatedStart) {
		startsAt("Likely", w.LikelyStart, w.LikelyAssumes)
	}
	if w.EstimatedStart.IsZero() {
		facts.Row("Estimate", "none: "+w.NoEstimate)
	} else {
		startsAt("Estimate", w.EstimatedStart, w.Assumes)
	}
}

func addExpectation(facts *terminal.Table, e *api.Expectation) {
	if e == nil {
		return
	}
	if e.RunTime == 0 {
		facts.Row("Expected", "unknown: "+e.Basis+", and it has none")
		return
	}
	text := fmt.Sprintf("runs for %s: %s", terminal.Duration(e.RunTime), e.Basis)
	for i, run := range e.Runs {
		text += []string{", which took ", ", "}[min(i, 1)] + terminal.Duration(run)
	}
	facts.Row("Expected", text)
}

func describeRoute(route api.Route) string {
	switch route {
	case api.Head:
		return "head: it had the highest score"
	case api.Overdue:
		return "overdue: it had waited longest, and past overdue_after"
	case api.Guaranteed:
		return "guarantee: it was within its tenant's guarantee"
	case api.Expedited:
		return "expedited: an admin had put it first"
	case api.Backfill:
		return "backfill: it was not expected to delay the blocked head"
	}
	return string(route)
}

func printScore(cmd *cobra.Command, title string, base int, factors map[string]api.Factor, total float64) error {
	console.Say(cmd, "")
	return scoretable.Arithmetic(title, base, factors, total).Print(cmd.OutOrStdout())
}
