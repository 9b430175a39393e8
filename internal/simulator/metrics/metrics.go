// Package metrics measures how the jobs of a replay fared.
package metrics

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
)

// shortRunMs keeps jobs that end at once from ruling the mean slowdown.
const shortRunMs = 10_000

// Stats describes a set of jobs.
type Stats struct {
	Jobs     int     `json:"jobs"`
	MeanWait float64 `json:"mean_wait_s"`
	P95Wait  float64 `json:"p95_wait_s"`
	MaxWait  float64 `json:"max_wait_s"`
	Slowdown float64 `json:"mean_bounded_slowdown"`
	// Utilization is the part of the cluster's CPU that the jobs used, from the first submission to the last end.
	Utilization float64 `json:"utilization"`
}

// Group is the jobs of one tenant, or of one range of sizes.
type Group struct {
	Name string `json:"name"`
	Stats
}

// Summary describes a replay. Summaries of the same jobs list the same groups in the same order.
type Summary struct {
	Stats
	// Refused counts the jobs that the queue did not admit. The other figures leave them out.
	Refused int `json:"refused"`
	// Tenants has the one with the most jobs first, and Sizes the smallest.
	Tenants []Group `json:"tenants"`
	Sizes   []Group `json:"sizes"`
}

// Wait returns the seconds for which a job waited.
func Wait(job *trace.Job, outcome replay.Outcome) float64 {
	return float64(outcome.Start-job.Submit) / 1000
}

// Slowdown returns a job's bounded slowdown: max(1, (wait + run) / max(10 s, run)).
func Slowdown(job *trace.Job, outcome replay.Outcome) float64 {
	return max(1, float64(outcome.Start-job.Submit+outcome.Run)/float64(max(shortRunMs, outcome.Run)))
}

// Summarize measures the workload's jobs, leaving out the first skip.
func Summarize(w *replay.Workload, outcomes []replay.Outcome, skip int) Summary {
	var all gatherer
	tenants, sizes := map[int]*gatherer{}, map[int]*gatherer{}
	begin, end := w.Jobs[skip].Submit, w.Jobs[skip].Submit
	for i := skip; i < len(outcomes); i++ {
		job := &w.Jobs[i]
		for _, g := range [...]*gatherer{&all, member(tenants, int(job.Tenant)), member(sizes, sizeClass(job))} {
			g.add(job, outcomes[i])
		}
		end = max(end, outcomes[i].End)
	}
	capacity := float64(w.Cluster.TotalMHz()) * float64(max(1, end-begin))
	summary := Summary{Stats: all.stats(capacity), Refused: all.submitted - len(all.waits)}
	summary.Tenants = groups(tenants, capacity, func(tenant int) string { return w.Tenants[tenant] }, func(a, b int) int {
		return cmp.Or(tenants[b].submitted-tenants[a].submitted, cmp.Compare(w.Tenants[a], w.Tenants[b]))
	})
	summary.Sizes = groups(sizes, capacity, sizeName, cmp.Compare[int])
	return summary
}

// sizeClass is 0 for up to one processor, 1 for up to two, 2 for up to four, and so on.
func sizeClass(job *trace.Job) int {
	return bits.Len64(uint64((job.Size.CPU - 1) / trace.ProcessorMHz))
}

func sizeName(class int) string {
	most := 1 << class
	if class < 2 {
		return strconv.Itoa(most)
	}
	return strconv.Itoa(most/2+1) + " to " + strconv.Itoa(most)
}

type gatherer struct {
	submitted            int
	waits                []float64
	wait, slowdown, work float64
}

func member(set map[int]*gatherer, key int) *gatherer {
	if set[key] == nil {
		set[key] = &gatherer{}
	}
	return set[key]
}

func (g *gatherer) add(job *trace.Job, outcome replay.Outcome) {
	if g.submitted++; outcome.Ran() {
		g.waits = append(g.waits, Wait(job, outcome))
		g.wait += Wait(job, outcome)
		g.slowdown += Slowdown(job, outcome)
		g.work += float64(float64(job.Size.CPU) * float64(outcome.Run)) // The conversion forbids a fused multiply-add, which only some CPUs have.
	}
}

func (g *gatherer) stats(capacity float64) Stats {
	if len(g.waits) == 0 {
		return Stats{}
	}
	slices.Sort(g.waits)
	n := float64(len(g.waits))
	return Stats{
		Jobs: len(g.waits), MeanWait: g.wait / n, P95Wait: g.waits[int(math.Ceil(n*95/100))-1], MaxWait: g.waits[len(g.waits)-1],
		Slowdown: g.slowdown / n, Utilization: g.work / capacity,
	}
}

func groups(set map[int]*gatherer, capacity float64, name func(int) string, order func(a, b int) int) []Group {
	var list []Group
	for _, key := range slices.SortedFunc(maps.Keys(set), order) {
		list = append(list, Group{name(key), set[key].stats(capacity)})
	}
	return list
}
