package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

const hour = 3600

func newUsageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show core-hours, GB-hours, GPU-hours, jobs and waits",
		Long: `Counts what allocations held, with running work, retries and every task of an array, over all time
unless you say otherwise. Days are those of each queue's time_zone, and a job counts on the day that it
first started. In the table, a tenant includes those below it. In CSV and JSON each row has only the
tenant's own jobs, so that rows add up; its share and due still include those below it.`,
		Example: `usher report usage -month last
usher report usage -by user -tenant ml -since 7d
usher report usage -by day -since 2030-01-01 -until 2030-03-31 -csv`,
		Args: cmdline.Arguments(),
	}
	var options api.UsageOptions
	flags := cmd.Flags()
	flags.StringVar(&options.Since, "since", "", "Start with the `DAY`, such as 2030-01-15, yesterday or 7d")
	flags.StringVar(&options.Until, "until", "", "End with the `DAY`, which is included")
	flags.StringVar(&options.Month, "month", "", "Cover one `MONTH`, such as 2030-01, this or last")
	flags.StringVar(&options.By, "by", "tenant", "Give a row to each `KIND`: tenant, user, queue or day")
	flags.StringVar(&options.Queue, "queue", "", "Count only the queue `NAME`")
	flags.StringVar(&options.Tenant, "tenant", "", "Count only the tenant `NAME` and those below it")
	flags.StringVar(&options.User, "user", "", "Count only the jobs of the user `NAME`")
	asCSV, asJSON := flags.Bool("csv", false, "Print CSV"), console.AddJSONFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, _ []string) error {
		if err := checkFlags(cmd); err != nil {
			return err
		}
		rows, err := client.Usage(cmd.Context(), options)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return console.PrintJSON(cmd, rows)
		case *asCSV:
			return writeCSV(terminal.Filter(cmd.OutOrStdout()), options.By, rows)
		case len(rows) == 0:
			console.Note(cmd, "No usage to show. Check the period and any names; work counts from the moment it is placed.")
			return nil
		}
		return usageTable(options.By, rows).Print(cmd.OutOrStdout())
	})
	return cmd
}

func checkFlags(cmd *cobra.Command) error {
	// A script's unset variable must not bill for all time.
	for _, name := range []string{"since", "until", "month", "by"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return exit.Usagef("-%s is empty: give a value, or leave the flag out", name)
		}
	}
	return cmp.Or(cmdline.NotEmpty(cmd, "user"), cmdline.Exclusive(cmd, "csv", "json"), cmdline.Exclusive(cmd, "month", "since", "until"))
}

func usageTable(by string, rows []api.UsageRow) *terminal.Table {
	headers := []string{strings.ToUpper(by), ">CORE-HOURS", ">GB-HOURS", ">GPU-HOURS", ">JOBS", ">MEAN WAIT", ">WORST WAIT", ">SHARE", ">DUE", "QUEUE"}
	switch {
	case by != "tenant":
		headers = headers[:len(headers)-2]
	case !slices.ContainsFunc(rows, func(row api.UsageRow) bool { return row.Queue != rows[0].Queue }):
		headers = headers[:len(headers)-1]
	}
	table := terminal.NewTable(headers...)
	names := terminal.Tree(len(rows), func(i int) (key, parent, label string) {
		row := rows[i]
		if row.Parent != "" {
			parent = row.Queue + "/" + row.Parent
		}
		return row.Queue + "/" + row.Name, parent, row.Name
	})
	var total api.Consumption
	for i, row := range rows {
		cells := append(figures(names[i], cmp.Or(row.Subtree, &row.Consumption)), terminal.Percent(row.Share), terminal.Percent(row.Due), row.Queue)
		table.Row(cells[:len(headers)]...)
		add(&total, row.Consumption)
	}
	table.Row(figures(terminal.Bold.Of("total"), &total)...)
	return table
}

func figures(name any, c *api.Consumption) []any {
	var mean, worst string
	if c.Jobs > 0 {
		mean, worst = terminal.Duration(c.MeanWait), terminal.Duration(c.WorstWait)
	}
	return []any{name, console.Decimal(c.CoreSeconds / hour), console.Decimal(c.GBSeconds / hour), console.Decimal(c.GPUSeconds / hour), terminal.Number(c.Jobs), mean, worst}
}

func add(total *api.Consumption, c api.Consumption) {
	total.CoreSeconds, total.GBSeconds, total.GPUSeconds = total.CoreSeconds+c.CoreSeconds, total.GBSeconds+c.GBSeconds, total.GPUSeconds+c.GPUSeconds
	total.Jobs, total.WorstWait = total.Jobs+c.Jobs, max(total.WorstWait, c.WorstWait)
	total.MeanWait += time.Duration(float64(c.MeanWait-total.MeanWait) * float64(c.Jobs) / float64(max(1, total.Jobs)))
}

func writeCSV(w io.Writer, by string, rows []api.UsageRow) error {
	header := []string{by, "core_hours", "gb_hours", "gpu_hours", "jobs", "mean_wait_s", "worst_wait_s", "share"}
	if by == "tenant" {
		header = append(header, "due", "parent", "queue")
	}
	records := [][]string{header}
	number := func(value float64) string { return strconv.FormatFloat(value, 'f', 6, 64) }
	for _, r := range rows {
		records = append(records, []string{
			terminal.Cell(r.Name), number(r.CoreSeconds / hour), number(r.GBSeconds / hour), number(r.GPUSeconds / hour), strconv.Itoa(r.Jobs),
			number(r.MeanWait.Seconds()), number(r.WorstWait.Seconds()), number(r.Share), number(r.Due), terminal.Cell(r.Parent), terminal.Cell(r.Queue),
		}[:len(header)])
	}
	return csv.NewWriter(w).WriteAll(records)
}
