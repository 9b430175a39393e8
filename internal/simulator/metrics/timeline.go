package metrics

import (
	"slices"

	"github.com/usher/usher/internal/simulator/replay"
)

// Period is a stretch of time cut into equal steps. Times are in milliseconds.
type Period struct {
	Begin, End int64
	Steps      int
}

// Timeline holds a mean for each step of a period.
type Timeline struct {
	// Waiting counts the jobs in the queue.
	Waiting []float64
	// Utilization is the part of one of the cluster's resources in use, and ByTenant that of the tenants asked for.
	Utilization []float64
	ByTenant    [][]float64
}

// Timeline follows a replay, and the named tenants in it, through the period.
func (p Period) Timeline(w *replay.Workload, outcomes []replay.Outcome, of Resource, tenants []string) Timeline {
	t := Timeline{Waiting: make([]float64, p.Steps), Utilization: make([]float64, p.Steps)}
	for range tenants {
		t.ByTenant = append(t.ByTenant, make([]float64, p.Steps))
	}
	total := of.In(w.Cluster.Total())
	for i, outcome := range outcomes {
		if !outcome.Ran() {
			continue
		}
		job := &w.Jobs[i]
		p.spread(t.Waiting, job.Submit, outcome.Start, 1)
		// A job whose allocations ran in waves counts as running evenly.
		held := of.In(job.Size) / total * float64(outcome.Run) / float64(outcome.End-outcome.Start)
		p.spread(t.Utilization, outcome.Start, outcome.End, held)
		if at := slices.Index(tenants, w.Tenants[job.Tenant]); at >= 0 {
			p.spread(t.ByTenant[at], outcome.Start, outcome.End, held)
		}
	}
	return t
}

// spread adds level to each step, in proportion to how much of it lies between from and to.
func (p Period) spread(means []float64, from, to int64, level float64) {
	step := float64(p.End-p.Begin) / float64(p.Steps)
	first, last := float64(from-p.Begin)/step, float64(to-p.Begin)/step
	for i := int(first); i < p.Steps && float64(i) < last; i++ {
		means[i] += level * (min(last, float64(i+1)) - max(first, float64(i)))
	}
}
