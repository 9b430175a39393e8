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
	"github.com/usher/usher/state/resource"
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
	// These are the same for the other resources, or nil where the cluster states none.
	MemoryUtilization *float64 `json:"memory_utilization,omitempty"`
	GPUUtilization    *float64 `json:"gpu_utilization,omitempty"`
	// Evictions counts the tries that were preempted. The work that they lost is in no utilization.
	Evictions       int     `json:"evictions"`
	LostCoreSeconds float64 `json:"lost_core_s"`
	LostGPUSeconds  float64 `json:"lost_gpu_s,omitempty"`
	// LostShare is the part of the jobs' CPU time that was lost.
	LostShare float64 `json:"lost_share"`
}

// Group is the jobs of one tenant, or of one range of sizes.
type Group struct {
	Name string `json:"name"`
	Stats
}

// Summary describes a replay. Summaries of the same jobs list the same groups in the same order.
type Summary struct {
	Stats
	// Refused counts the jobs that the queue did not admit, or could never start. The other figures leave them out.
	Refused int `json:"refused"`
	// Tenants has the one with the most jobs first, and Sizes the smallest.
	Tenants []Group `json:"tenants"`
	Sizes   []Group `json:"sizes"`
	// GPUs is like Sizes, by a job's number of them. It is nil for a cluster without any.
	GPUs []Group `json:"gpus,omitempty"`
}

// Wait returns the seconds for which a job waited. A try that was evicted counts as waiting.
func Wait(job *trace.Job, outcome replay.Outcome) float64 {
	return float64(outcome.Start-job.Submit) / 1000
}

// Slowdown returns a job's bounded slowdown: max(1, (wait + run) / max(10 s, run)).
func Slowdown(job *trace.Job, outcome replay.Outcome) float64 {
	return max(1, float64(outcome.Start-job.Submit+outcome.Run)/float64(max(shortRunMs, outcome.Run)))
}

// LostCoreSeconds returns the processor time that a job's evicted tries held.
func LostCoreSeconds(job *trace.Job, outcome replay.Outcome) float64 {
	return lostSeconds(job, outcome, CPU) / trace.ProcessorMHz
}

func lostSeconds(job *trace.Job, outcome replay.Outcome, of Resource) float64 {
	return of.In(job.Size) * float64(outcome.Lost) / float64(job.Count) / 1000
}

// Summarize measures the workload's jobs, leaving out the first skip.
func Summarize(w *replay.Workload, outcomes []replay.Outcome, skip int) Summary {
	var all gatherer
	tenants, sizes, gpus := map[int]*gatherer{}, map[int]*gatherer{}, map[int]*gatherer{}
	for i := skip; i < len(outcomes); i++ {
		job := &w.Jobs[i]
		for _, g := range [...]*gatherer{&all, member(tenants, int(job.Tenant)), member(sizes, sizeClass(job.Size.CPU, trace.ProcessorMHz))} {
			g.add(job, outcomes[i])
		}
		if w.Cluster.GPUs > 0 {
			member(gpus, sizeClass(job.Size.Amount(resource.GPU), 1)).add(job, outcomes[i])
		}
	}
	capacity := capacityOver(w, outcomes, skip)
	summary := Summary{Stats: all.stats(capacity), Refused: all.submitted - len(all.waits)}
	summary.Tenants = groups(tenants, capacity, func(tenant int) string { return w.Tenants[tenant] }, func(a, b int) int {
		return cmp.Or(tenants[b].submitted-tenants[a].submitted, cmp.Compare(w.Tenants[a], w.Tenants[b]))
	})
	summary.Sizes, summary.GPUs = groups(sizes, capacity, sizeName, cmp.Compare[int]), groups(gpus, capacity, sizeName, cmp.Compare[int])
	return summary
}

// capacityOver returns the work that the cluster could have done from the first submission to the last end.
func capacityOver(w *replay.Workload, outcomes []replay.Outcome, skip int) (capacity work) {
	begin, end := w.Jobs[skip].Submit, w.Jobs[skip].Submit
	for _, outcome := range outcomes[skip:] {
		end = max(end, outcome.End)
	}
	capacity.add(w.Cluster.Total(), max(1, end-begin))
	return capacity
}

// sizeClass is 0 for none, 1 for up to one unit, 2 for up to two, 3 for up to four, and so on.
func sizeClass(amount, unit int64) int {
	if amount == 0 {
		return 0
	}
	return 1 + bits.Len64(uint64((amount-1)/unit))
}

func sizeName(class int) string {
	if class < 3 {
		return strconv.Itoa(class)
	}
	most := 1 << (class - 1)
	return strconv.Itoa(most/2+1) + " to " + strconv.Itoa(most)
}

type gatherer struct {
	submitted           int
	waits               []float64
	wait, slowdown      float64
	work                work
	evictions           int
	lostCores, lostGPUs float64
}

// work is each resource's amount times the milliseconds for which it is held.
type work [resources]float64

func (w *work) add(size resource.Vector, ms int64) {
	for r := range resources {
		w[r] += float64(r.In(size) * float64(ms)) // The conversion forbids a fused multiply-add, which only some CPUs have.
	}
}

func (w *work) partOf(capacity work, r Resource) *float64 {
	if capacity[r] == 0 {
		return nil
	}
	return new(w[r] / capacity[r])
}

func member(set map[int]*gatherer, key int) *gatherer {
	if set[key] == nil {
		set[key] = &gatherer{}
	}
	return set[key]
}

func (g *gatherer) add(job *trace.Job, outcome replay.Outcome) {
	if outcome.Evictions > 0 {
		g.evictions += int(outcome.Evictions)
		g.lostCores += LostCoreSeconds(job, outcome)
		g.lostGPUs += lostSeconds(job, outcome, GPUs)
	}
	if g.submitted++; outcome.Ran() {
		g.waits = append(g.waits, Wait(job, outcome))
		g.wait += Wait(job, outcome)
		g.slowdown += Slowdown(job, outcome)
		g.work.add(job.Size, outcome.Run)
	}
}

func (g *gatherer) stats(capacity work) Stats {
	s := Stats{
		Jobs: len(g.waits), Utilization: g.work[CPU] / capacity[CPU],
		MemoryUtilization: g.work.partOf(capacity, Memory), GPUUtilization: g.work.partOf(capacity, GPUs),
		Evictions: g.evictions, LostCoreSeconds: g.lostCores, LostGPUSeconds: g.lostGPUs,
	}
	if g.lostCores > 0 {
		s.LostShare = g.lostCores / (g.lostCores + g.work[CPU]/trace.ProcessorMHz/1000)
	}
	if n := float64(s.Jobs); n > 0 {
		slices.Sort(g.waits)
		s.MeanWait, s.P95Wait, s.MaxWait, s.Slowdown = g.wait/n, g.waits[int(math.Ceil(n*95/100))-1], g.waits[s.Jobs-1], g.slowdown/n
	}
	return s
}

func groups(set map[int]*gatherer, capacity work, name func(int) string, order func(a, b int) int) []Group {
	var list []Group
	for _, key := range slices.SortedFunc(maps.Keys(set), order) {
		list = append(list, Group{name(key), set[key].stats(capacity)})
	}
	return list
}
