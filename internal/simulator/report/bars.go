package report

import (
	"fmt"
	"math"

	"github.com/usher/usher/internal/simulator/metrics"
)

// barTable compares the runs group by group.
type barTable struct {
	Title string
	Rows  []barRow
}

type barRow struct {
	Name string
	Jobs int
	// Bars has one for each run.
	Bars []bar
}

type bar struct {
	metrics.Stats
	Run string
	// Length is the mean wait, in percent of the table's longest.
	Length string
}

func newBarTable(title string, runs []Run, groupsOf func(Run) []metrics.Group) barTable {
	longest := math.SmallestNonzeroFloat64
	for _, run := range runs {
		for _, group := range groupsOf(run) {
			longest = max(longest, group.MeanWait)
		}
	}
	table := barTable{Title: title}
	for i, group := range groupsOf(runs[0]) {
		row := barRow{Name: group.Name, Jobs: group.Jobs}
		for _, run := range runs {
			stats := groupsOf(run)[i].Stats
			row.Bars = append(row.Bars, bar{stats, run.Name, fmt.Sprintf("%.1f", 100*(stats.MeanWait/longest))})
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
