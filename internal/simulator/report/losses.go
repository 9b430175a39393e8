package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/simulator/metrics"
)

// lossTable is what preemption cost. Its first two columns are names. It has no rows unless a config preempts.
type lossTable struct {
	Heads []string
	Rows  [][]any
}

// losses lists, for each config that preempts, all tenants together and then as many as asked of those that lost the most.
func (c *Comparison) losses(tenants int) lossTable {
	hours := func(seconds float64) string { return fmt.Sprintf("%.1f", seconds/3600) }
	t, hasGPUs := lossTable{Heads: []string{"Evicted", "Config", "Evictions", "Core-hours lost", "Of its work"}}, c.Workload.Cluster.GPUs > 0
	if hasGPUs {
		t.Heads = append(t.Heads, "GPU-hours lost")
	}
	for _, run := range c.Configs {
		if run.Queue.Preemption == nil {
			continue
		}
		victims := slices.DeleteFunc(slices.Clone(run.Tenants), func(g metrics.Group) bool { return g.Evictions == 0 })
		slices.SortStableFunc(victims, func(a, b metrics.Group) int { return cmp.Compare(b.LostCoreSeconds, a.LostCoreSeconds) })
		for _, g := range append([]metrics.Group{{Name: "(all)", Stats: run.Stats}}, victims[:min(tenants, len(victims))]...) {
			row := []any{g.Name, run.Name, terminal.Number(g.Evictions), hours(g.LostCoreSeconds), percent(g.LostShare), hours(g.LostGPUSeconds)}
			t.Rows = append(t.Rows, row[:len(t.Heads)])
		}
	}
	return t
}

func (t lossTable) table() *terminal.Table {
	heads := make([]string, len(t.Heads))
	for i, head := range t.Heads {
		if heads[i] = strings.ToUpper(head); i >= 2 {
			heads[i] = ">" + heads[i]
		}
	}
	table := terminal.NewTable(heads...)
	for _, row := range t.Rows {
		table.Row(row...)
	}
	return table
}
