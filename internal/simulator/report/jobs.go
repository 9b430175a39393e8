package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/state/resource"
)

var jobColumns = []string{
	"config", "id", "tenant", "priority", "count", "cpu_mhz", "memory_mb", "gang", "time_limit_s", "submit_s",
	"start_s", "finish_s", "run_s", "wait_s", "bounded_slowdown", "start_order", "route", "gpus", "owner", "evictions", "lost_core_s",
}

// WriteJobs writes CSV with a row for each job under each config, in the order of submission.
func (c *Comparison) WriteJobs(w io.Writer) error {
	out := csv.NewWriter(w)
	if err := out.Write(jobColumns); err != nil {
		return err
	}
	for _, run := range c.Configs {
		for i := range run.Outcomes {
			if err := out.Write(c.jobRow(&run, i)); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

func (c *Comparison) jobRow(run *Run, index int) []string {
	job, outcome := &c.Workload.Jobs[index], run.Outcomes[index]
	whole := func(n int64) string { return strconv.FormatInt(n, 10) }
	seconds := func(ms int64) string { return strconv.FormatFloat(float64(ms)/1000, 'f', -1, 64) }
	var limit string
	if job.Limit > 0 {
		limit = seconds(job.Limit)
	}
	row := []string{
		terminal.Cell(run.Name), terminal.Cell(job.ID), terminal.Cell(c.Workload.Tenants[job.Tenant]), whole(int64(job.Priority)),
		whole(int64(job.Count)), whole(job.Size.CPU), whole(job.Size.Memory), strconv.FormatBool(job.Gang), limit, seconds(job.Submit),
	}
	rest := []string{
		whole(job.Size.Amount(resource.GPU)), terminal.Cell(c.Workload.Owners[job.Owner]),
		whole(int64(outcome.Evictions)), strconv.FormatFloat(metrics.LostCoreSeconds(job, outcome), 'f', -1, 64),
	}
	if !outcome.Ran() {
		return slices.Concat(row, []string{"", "", "", "", "", "", "refused"}, rest)
	}
	return slices.Concat(row, []string{
		seconds(outcome.Start), seconds(outcome.End), seconds(outcome.Run), seconds(outcome.Start - job.Submit),
		strconv.FormatFloat(metrics.Slowdown(job, outcome), 'f', 4, 64), whole(int64(outcome.Turn)), routeName(outcome.Route),
	}, rest)
}
