// Package scoretable lays out jobs' scores as tables, for the commands and the demo.
package scoretable

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
)

// Queue has a row for each waiting job and a column for each weight. A "?" marks
// a factor that was assumed because its plugin has not answered.
func Queue(jobs []api.QueueJob) (table *terminal.Table, anyAssumed bool) {
	factors, showNamespace := map[string]api.Factor{}, false
	for _, job := range jobs {
		maps.Copy(factors, job.Factors)
		showNamespace = showNamespace || job.Namespace != "" && job.Namespace != "default" && job.Namespace != job.Tenant
	}
	weights := slices.Sorted(maps.Keys(factors))

	headers := []string{">POS", "JOB"}
	if showNamespace {
		headers = append(headers, "NAMESPACE")
	}
	headers = append(headers, "TENANT", ">WAITED", ">BASE")
	for _, name := range weights {
		headers = append(headers, ">"+strings.ToUpper(name))
	}
	table = terminal.NewTable(append(headers, ">TOTAL", "OWNER", "REASON")...)

	for _, job := range jobs {
		id := cmp.Or(job.ID, "(hidden)")
		if job.Unplaced > 1 {
			id += fmt.Sprintf(" (x%d)", job.Unplaced)
		}
		row := []any{job.Position, id}
		if showNamespace {
			row = append(row, job.Namespace)
		}
		row = append(row, job.Tenant, terminal.Duration(job.Waited), job.BasePriority)
		for _, name := range weights {
			switch factor, ok := job.Factors[name]; {
			case !ok:
				row = append(row, "")
			case factor.Assumed:
				row, anyAssumed = append(row, terminal.Yellow.Of("?"+signed(factor.Contribution))), true
			default:
				row = append(row, signed(factor.Contribution))
			}
		}
		table.Row(append(row, Points(job.AdjustedPriority), job.Owner, terminal.Faint.Of(job.Reason))...)
	}
	return table, anyAssumed
}

// Arithmetic shows how one job's score adds up.
func Arithmetic(title string, base int, factors map[string]api.Factor, total float64) *terminal.Table {
	table := terminal.NewTable(title, ">WEIGHT", "", ">FACTOR", "", ">POINTS")
	blank := terminal.Faint.Of("")
	table.Row("base priority", blank, blank, blank, blank, Points(float64(base)))
	for _, name := range slices.Sorted(maps.Keys(factors)) {
		f := factors[name]
		remark := terminal.Faint.Of(f.Reason)
		if f.Assumed {
			remark = terminal.Yellow.Of("assumed, since the plugin has not answered")
		}
		table.Row(name, f.Weight, "x", fmt.Sprintf("%.3f", f.Factor), "=", signed(f.Contribution), remark)
	}
	table.Row(terminal.Bold.Of("total"), blank, blank, blank, blank, terminal.Bold.Of(Points(total)))
	return table
}

// Levels shows how one weight's factor comes about, from the top of the tenant tree down.
func Levels(weight string, levels []api.Level) *terminal.Table {
	table := terminal.NewTable(strings.ToUpper(weight)+" BY LEVEL", ">SHARE", ">COUNTED", ">CHANGE", ">FACTOR")
	for i, l := range levels {
		name, change := l.Name, ""
		switch l.Kind {
		case "own":
			name = "its own jobs"
		case "owner":
			name = "owner " + cmp.Or(l.Name, "(none)")
		}
		if i > 0 {
			change = fmt.Sprintf("%+.3f", l.Factor-levels[i-1].Factor)
		}
		table.Row(strings.Repeat("  ", i)+name, terminal.Percent(l.Share), terminal.Percent(l.Excess), change, fmt.Sprintf("%.3f", l.Factor))
	}
	return table
}

// Points formats a score.
func Points(score float64) string { return strings.TrimPrefix(signed(score), "+") }

func signed(contribution float64) string {
	return strings.Replace(fmt.Sprintf("%+.2f", contribution), "-0.00", "+0.00", 1)
}
