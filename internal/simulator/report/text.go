package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/simulator/metrics"
)

const baselineNote = "The baseline is first come, first served, with backfill."

// statsTable returns a table whose rows are some labels and then statsCells.
func (c *Comparison) statsTable(labels ...string) *terminal.Table {
	heads := append(labels, ">JOBS", ">MEAN WAIT", ">P95 WAIT", ">WORST WAIT", ">SLOWDOWN")
	for _, head := range c.usedHeads() {
		heads = append(heads, ">"+strings.ToUpper(head))
	}
	return terminal.NewTable(heads...)
}

// statsCells returns a row of a statsTable.
func (c *Comparison) statsCells(s metrics.Stats, labels ...any) []any {
	cells := append(labels, terminal.Number(s.Jobs), Seconds(s.MeanWait), Seconds(s.P95Wait), Seconds(s.MaxWait), slowdown(s.Slowdown))
	for _, cell := range c.usedCells(s) {
		cells = append(cells, cell)
	}
	return cells
}

// WriteText prints the figures overall, by size, by level of the tenant tree, and for as many tenants as asked, the busiest first.
func (c *Comparison) WriteText(w io.Writer, tenants int) error {
	overall := c.statsTable("CONFIG")
	for _, run := range c.runs() {
		overall.Row(c.statsCells(run.Stats, run.Name)...)
	}
	tenants = min(tenants, len(c.Baseline.Tenants))
	fmt.Fprintf(w, "%s\n%s\n", Describe(c.Workload), baselineNote)
	tables := []*terminal.Table{overall, c.accuracyTable(), c.groupTable("PROCESSORS", func(run Run) []metrics.Group { return run.Sizes })}
	if c.Baseline.GPUs != nil {
		tables = append(tables, c.groupTable("GPUS", func(run Run) []metrics.Group { return run.GPUs }))
	}
	if losses := c.losses(tenants); losses.Rows != nil {
		tables = append(tables, losses.table())
	}
	if levels := c.levelGroups(tenants); levels != nil {
		tables = append(tables, c.groupTable("LEVEL", levels))
	}
	for _, table := range append(tables, c.groupTable("TENANT", func(run Run) []metrics.Group { return run.Tenants[:tenants] })) {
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
	table := c.statsTable(title, "CONFIG")
	for i, group := range groupsOf(c.Baseline) {
		for _, run := range c.runs() {
			table.Row(c.statsCells(groupsOf(run)[i].Stats, group.Name, run.Name)...)
		}
	}
	return table
}
