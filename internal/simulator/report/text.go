package report

import (
	"fmt"
	"io"

	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/simulator/metrics"
)

const baselineNote = "The baseline is first come, first served, with backfill."

// statsTable returns a table whose rows are some labels and then statsCells.
func statsTable(labels ...string) *terminal.Table {
	return terminal.NewTable(append(labels, ">JOBS", ">MEAN WAIT", ">P95 WAIT", ">WORST WAIT", ">SLOWDOWN", ">UTILIZATION")...)
}

// statsCells returns a row of a statsTable.
func statsCells(s metrics.Stats, labels ...any) []any {
	return append(labels, terminal.Number(s.Jobs), Seconds(s.MeanWait), Seconds(s.P95Wait), Seconds(s.MaxWait), slowdown(s.Slowdown), percent(s.Utilization))
}

// WriteText prints the figures overall, by size, and for as many tenants as asked, the busiest first.
func (c *Comparison) WriteText(w io.Writer, tenants int) error {
	overall := statsTable("CONFIG")
	for _, run := range c.runs() {
		overall.Row(statsCells(run.Stats, run.Name)...)
	}
	tenants = min(tenants, len(c.Baseline.Tenants))
	fmt.Fprintf(w, "%s\n%s\n", Describe(c.Workload), baselineNote)
	for _, table := range []*terminal.Table{
		overall,
		c.accuracyTable(),
		c.groupTable("PROCESSORS", func(run Run) []metrics.Group { return run.Sizes }),
		c.groupTable("TENANT", func(run Run) []metrics.Group { return run.Tenants[:tenants] }),
	} {
		fmt.Fprintln(w)
		if err := table.Print(w); err != nil {
			return err
		}
	}
	if more := len(c.Baseline.Tenants) - tenants; more > 0 {
		fmt.Fprintf(w, "... and %s more, which -tenants or -json shows.\n", terminal.Number(more))
	}
	return nil
}

// accuracyTable says how good the expected run times were. The baseline's are the time limits.
func (c *Comparison) accuracyTable() *terminal.Table {
	table := terminal.NewTable(accuracyHeads...)
	for _, run := range c.runs() {
		table.Row(accuracyCells(run)...)
	}
	return table
}

var accuracyHeads = []string{"EXPECTED RUN TIMES", ">JOBS", ">WITHIN 2x", ">MEDIAN ERROR", ">OUTLIVED"}

func accuracyCells(run Run) []any {
	a := run.Expectations
	if a.Jobs == 0 {
		return []any{run.Name, "0", "", "", ""}
	}
	return []any{run.Name, terminal.Number(a.Jobs), percent(a.WithinTwice), fmt.Sprintf("%.2fx", a.MedianError), percent(a.Outlived)}
}

func (c *Comparison) groupTable(title string, groupsOf func(Run) []metrics.Group) *terminal.Table {
	table := statsTable(title, "CONFIG")
	for i, group := range groupsOf(c.Baseline) {
		for _, run := range c.runs() {
			table.Row(statsCells(groupsOf(run)[i].Stats, group.Name, run.Name)...)
		}
	}
	return table
}
