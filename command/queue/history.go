package queue

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cli/scoretable"
	"github.com/usher/usher/internal/lib/terminal"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [QUEUE]",
		Short: "List finished jobs, collected ones included",
		Long: `The table ends with the latest to finish. Amounts are sums over a job's count. The CSV is in order
of submission, and is a log that "usher simulate" replays. In it, cores is cpu_mhz over the speed of
a core, times are UTC, and text that a spreadsheet could take for a formula starts with an added
apostrophe. For accounting use "usher report usage": a job's size times its duration is not what it held.`,
		Example: `usher queue history -tenant research
usher queue history -csv > jobs.csv`,
		Args: cmdline.Arguments("[QUEUE]"),
	}
	flags := remote.AddFlags(cmd)
	list := remote.AddListFlags(cmd, `Outcome == "failed" and FinishTime >= "2030-01-15"`).WithUser().
		WithSince("finished", "FinishTime").WithStates("Outcome", "succeeded", "failed", "timed-out", "stopped", "skipped")
	options := api.ListOptions{Reverse: true}
	cmd.Flags().StringVar(&options.Queue, "queue", "", "Show only the jobs of the queue `NAME`")
	cmd.Flags().StringVar(&options.Tenant, "tenant", "", "Show only the jobs of the tenant `NAME`")
	cmd.Flags().StringVar(&options.Namespace, "namespace", "", "Show only the jobs of the namespace `NAME`")
	asCSV := cmd.Flags().Bool("csv", false, "Print CSV")

	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		if err := cmp.Or(cmdline.Exclusive(cmd, "csv", "json"), list.Resolve(client)); err != nil {
			return err
		}
		if len(args) > 0 {
			options.Queue = args[0]
		}
		options.User, options.Filter, options.PerPage = list.User, list.Filter, list.Limit()
		page, err := remote.Fetch(cmd.Context(), historyPages(client, *list.JSON), options)
		if err != nil {
			return err
		}
		records := page.Entries
		slices.Reverse(records)
		defer list.NoteCut(len(records), page.NextToken)
		switch {
		case *list.JSON:
			return console.PrintJSON(cmd, records)
		case *asCSV:
			return writeHistoryCSV(terminal.Filter(cmd.OutOrStdout()), records)
		case len(records) == 0:
			console.Note(cmd, "No finished jobs to show.")
			return nil
		}
		return historyTable(records).Print(cmd.OutOrStdout())
	})
	return cmd
}

// historyPages reads the history a little at a time. Unless they are wanted, it
// drops the factors, which are most of the memory of a million records.
func historyPages(client *api.Client, withFactors bool) func(context.Context, api.ListOptions) (*api.Page[api.Record], error) {
	const pageSize = 10_000
	return func(ctx context.Context, options api.ListOptions) (*api.Page[api.Record], error) {
		options.PerPage = min(cmp.Or(options.PerPage, pageSize), pageSize)
		page, err := client.History(ctx, options)
		for _, record := range remote.Value(page).Entries {
			if record.Placement != nil && !withFactors {
				record.Placement.Factors = nil
			}
		}
		return page, err
	}
}

func historyTable(records []api.Record) *terminal.Table {
	headers := []string{"JOB", "QUEUE", "TENANT", ">CORES", ">GB", ">GPUS", ">WAITED", ">RAN", ">SCORE", "CHOSEN", "OUTCOME", "FINISHED", "OWNER"}
	anyPreempted := slices.ContainsFunc(records, func(r api.Record) bool { return r.Preempted != nil })
	if anyPreempted {
		headers = append(headers, "PREEMPTED")
	}
	table := terminal.NewTable(headers...)
	for _, r := range records {
		var waited, ran, score, route string
		if p := r.Placement; p != nil {
			waited, ran = terminal.Duration(p.Waited), terminal.Duration(r.FinishTime.Sub(r.StartTime))
			score, route = scoretable.Points(p.AdjustedPriority), string(p.Route)
		}
		row := []any{
			r.ID, r.Queue, r.Tenant, console.Decimal(r.Cores), console.GB(r.MemoryMB), r.GPUs, waited, ran, score, route,
			console.StatusStyle(string(r.Outcome)).Of(r.Outcome), terminal.Time(r.FinishTime), r.Owner,
		}
		if p := r.Preempted; p != nil {
			row = append(row, fmt.Sprintf("%dx, by %s (%s)", p.Count, cmp.Or(p.Last.JobID, p.Last.Tenant, "an admin"), p.Last.Rule))
		} else if anyPreempted {
			row = append(row, "")
		}
		table.Row(row...)
	}
	return table
}

var historyColumns = []string{
	"id", "namespace", "parent", "queue", "tenant", "priority", "count", "cpu_mhz", "memory_mb", "gang",
	"time_limit_s", "submit", "start", "finish", "outcome", "exit_code", "route", "score", "owner", "gpus", "cores",
}

func writeHistoryCSV(w io.Writer, records []api.Record) error {
	slices.SortStableFunc(records, func(a, b api.Record) int { return a.SubmitTime.Compare(b.SubmitTime) })
	out := csv.NewWriter(w)
	if err := out.Write(historyColumns); err != nil {
		return err
	}
	for _, r := range records {
		var limit, route, score string
		if r.TimeLimit > 0 {
			limit = strconv.FormatFloat(r.TimeLimit.Seconds(), 'f', -1, 64)
		}
		if p := r.Placement; p != nil {
			route, score = string(p.Route), strconv.FormatFloat(p.AdjustedPriority, 'f', 6, 64)
		}
		if err := out.Write([]string{
			terminal.Cell(r.ID), terminal.Cell(r.Namespace), terminal.Cell(r.ParentID), terminal.Cell(r.Queue), terminal.Cell(r.Tenant),
			strconv.Itoa(r.BasePriority), strconv.Itoa(r.Count), strconv.FormatInt(r.CPU, 10), strconv.FormatInt(r.MemoryMB, 10),
			strconv.FormatBool(r.Gang), limit, csvTime(r.SubmitTime), csvTime(r.StartTime), csvTime(r.FinishTime),
			string(r.Outcome), strconv.Itoa(r.ExitCode), route, score, terminal.Cell(r.Owner),
			strconv.FormatInt(r.GPUs, 10), strconv.FormatFloat(r.Cores, 'f', -1, 64),
		}); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func csvTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}
