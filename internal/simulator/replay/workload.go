package replay

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state/resource"
)

// Workload is a log whose jobs all fit a cluster. Replays share it and never change it.
type Workload struct {
	trace.Log
	Cluster Cluster
}

// Fit takes over a log. It makes a gang of each job that is wider than a node,
// and leaves out those that the empty cluster could not hold.
func Fit(log *trace.Log, cluster Cluster) (*Workload, error) {
	w := &Workload{Log: *log, Cluster: cluster}
	w.LeftOut = maps.Clone(log.LeftOut)
	for i := range w.Jobs {
		job := &w.Jobs[i]
		if !log.InMHz && cluster.MemoryMB == 0 {
			job.Size.Memory = 0
		}
		if parts := cluster.nodesFor(job.Size); job.Count == 1 && parts > 1 {
			job.Count, job.Gang = int32(min(parts, MaxNodes+1)), true
		}
	}
	if cluster.GPUs > 0 && !slices.ContainsFunc(w.Jobs, func(job trace.Job) bool { return job.Size.Amount(resource.GPU) > 0 }) {
		w.Warnings = append(w.Warnings, "no job has GPUs: a CSV needs a column gpus, and sacct needs AllocTRES, with gres/gpu in Slurm's AccountingStorageTRES")
	}
	w.Jobs = slices.DeleteFunc(w.Jobs, func(job trace.Job) bool {
		fits := cluster.holds(&job)
		if !fits {
			w.LeftOut["larger than the cluster"]++
		}
		return !fits
	})
	if len(w.Jobs) == 0 {
		return nil, trace.NoJobs(w.LeftOut)
	}
	return w, nil
}

// Squeeze raises the load so many times, by dividing the submit times from the origin. Whole seconds stay whole.
func (w *Workload) Squeeze(load float64) {
	unit := 1000.0
	if slices.ContainsFunc(w.Jobs, func(job trace.Job) bool { return job.Submit%1000 != 0 }) {
		unit = 1
	}
	origin := w.Origin
	for i := range w.Jobs {
		w.Jobs[i].Submit = origin + int64(math.Floor(float64(w.Jobs[i].Submit-origin)/unit/load)*unit)
	}
}

// ForgetLimits leaves every job without a time limit, and with the run time that it had.
func (w *Workload) ForgetLimits() {
	for i := range w.Jobs {
		job := &w.Jobs[i]
		job.Run, job.Limit = min(job.Run, cmp.Or(job.Limit, job.Run)), 0
	}
}

// First returns the workload's first n jobs.
func (w *Workload) First(n int) *Workload {
	part := *w
	part.Jobs = w.Jobs[:n]
	return &part
}
