package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// These keep the page's size the same for any log.
const (
	timeSteps      = 96
	barredTenants  = 15
	barredSiblings = 6
	bandedTenants  = 7
	worstJobs      = 10
)

//go:embed page.html
var pageSource string

// pageTemplate is parsed on use, so that other commands do not pay for it.
func pageTemplate() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"seconds": Seconds, "slowdown": slowdown, "percent": percent, "accuracy": accuracyCells, "number": terminal.Number[int],
		"colour": func(i int) string { return fmt.Sprintf("c%d", i%8) },
	}).Parse(pageSource))
}

type page struct {
	Trace, Description, BaselineNote string
	Warnings                         []string
	Runs                             []pageRun
	UsedHeads                        []string
	Sizes, GPUs, Tenants, Levels     barTable
	Losses                           lossTable
	Waiting                          chart
	Utilization                      []resourceChart
	// Heaviest are the tenants that the charts of shares tell apart, by their use of Shared.
	Heaviest []string
	Shared   metrics.Resource
}

type resourceChart struct {
	Of    metrics.Resource
	Chart chart
}

type pageRun struct {
	Run
	// Change is the slowdown's, from the baseline's.
	Change string
	Used   []string
	HCL    string
	Shares chart
	Worst  []worstJob
}

type worstJob struct {
	ID, Tenant, Submitted, Processors, Limit, Route string
	Ran, Waited, BaselineWaited                     float64
	GPUs                                            int64
}

// WritePage writes one HTML page that loads nothing and runs no script.
func (c *Comparison) WritePage(w io.Writer) error {
	runs, shared := c.runs(), metrics.CPU
	if gpus := c.Baseline.GPUUtilization; gpus != nil && *gpus > 0 {
		shared = metrics.GPUs
	}
	p := page{
		Trace: c.Trace, Description: Describe(c.Workload), BaselineNote: baselineNote, Warnings: slices.Clone(c.Workload.Warnings),
		Sizes:    newBarTable("Processors", runs, func(run Run) []metrics.Group { return run.Sizes }),
		GPUs:     newBarTable("GPUs", runs, func(run Run) []metrics.Group { return run.GPUs }),
		Tenants:  newBarTable("Tenant", runs, func(run Run) []metrics.Group { return run.Tenants[:min(barredTenants, len(run.Tenants))] }),
		Heaviest: c.heaviestTenants(shared), Shared: shared, UsedHeads: c.usedHeads(), Losses: c.losses(barredTenants),
	}
	if levels := c.levelGroups(barredSiblings); levels != nil {
		p.Levels = newBarTable("Level", runs, levels)
	}
	period := c.period()
	var waiting [][]float64
	for i, run := range runs {
		timeline := period.Timeline(c.Workload, run.Outcomes, shared, p.Heaviest)
		waiting = append(waiting, timeline.Waiting)
		shown := pageRun{Run: run, Used: c.usedCells(run.Stats), HCL: config.Render(run.Queue), Shares: shareChart(period, timeline), Worst: c.worst(run)}
		if i > 0 {
			shown.Change = fmt.Sprintf("%+.1f%%", 100*(run.Slowdown/c.Baseline.Slowdown-1))
		}
		for _, warning := range run.Warnings {
			p.Warnings = append(p.Warnings, run.Name+": "+warning)
		}
		p.Runs = append(p.Runs, shown)
	}
	p.Waiting = countChart(period, waiting)
	for _, r := range metrics.Bounded(c.Workload.Cluster) {
		var used [][]float64
		for _, run := range runs {
			used = append(used, period.Timeline(c.Workload, run.Outcomes, r, nil).Utilization)
		}
		p.Utilization = append(p.Utilization, resourceChart{r, partChart(period, used)})
	}
	return pageTemplate().Execute(w, p)
}

func (c *Comparison) period() metrics.Period {
	period := metrics.Period{Begin: c.Workload.Jobs[0].Submit, Steps: timeSteps}
	for _, run := range c.runs() {
		for _, outcome := range run.Outcomes {
			period.End = max(period.End, outcome.End)
		}
	}
	return period
}

func (c *Comparison) heaviestTenants(by metrics.Resource) (names []string) {
	byUse := slices.SortedStableFunc(slices.Values(c.Baseline.Tenants), func(a, b metrics.Group) int { return cmp.Compare(b.Used(by), a.Used(by)) })
	for _, tenant := range byUse[:min(bandedTenants, len(byUse))] {
		names = append(names, tenant.Name)
	}
	return names
}

// worst returns the jobs that waited longest.
func (c *Comparison) worst(run Run) (jobs []worstJob) {
	wait := func(run Run, i int) float64 { return metrics.Wait(&c.Workload.Jobs[i], run.Outcomes[i]) }
	var waited []int
	for i, outcome := range run.Outcomes {
		if outcome.Ran() && wait(run, i) > 0 {
			waited = append(waited, i)
		}
	}
	slices.SortStableFunc(waited, func(a, b int) int { return cmp.Compare(wait(run, b), wait(run, a)) })
	for _, i := range waited[:min(worstJobs, len(waited))] {
		job, outcome, limit := &c.Workload.Jobs[i], run.Outcomes[i], "none"
		if job.Limit > 0 {
			limit = Seconds(float64(job.Limit) / 1000)
		}
		jobs = append(jobs, worstJob{
			ID: job.ID, Tenant: c.Workload.Tenants[job.Tenant], Submitted: moment(job.Submit, "2006-01-02 15:04"),
			Processors: fmt.Sprint(float64(job.Size.CPU) / trace.ProcessorMHz), Limit: limit, Route: routeName(outcome.Route),
			Ran: float64(outcome.Run) / 1000, Waited: wait(run, i), BaselineWaited: wait(c.Baseline, i), GPUs: job.Size.Amount(resource.GPU),
		})
	}
	return jobs
}

func routeName(route state.Choice_Route) string { return strings.ToLower(route.String()) }
