package replay

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state/resource"
)

// MaxNodes bounds a cluster.
const MaxNodes = 100_000

// boundlessMB is a node's memory where none is stated.
const boundlessMB = 1 << 44

// Cluster is a number of equal nodes.
type Cluster struct {
	Nodes  int   `json:"nodes"`
	CPUMHz int64 `json:"node_cpu_mhz"`
	// MemoryMB is 0 if memory never holds a job back.
	MemoryMB int64 `json:"node_memory_mb"`
}

// Processors returns one node of n processors.
func Processors(n int64) Cluster { return Cluster{Nodes: 1, CPUMHz: n * trace.ProcessorMHz} }

// TotalMHz is the CPU of all nodes.
func (c Cluster) TotalMHz() int64 { return int64(c.Nodes) * c.CPUMHz }

func (c Cluster) nodeSize() resource.Vector {
	if c.MemoryMB == 0 {
		return resource.Vector{CPU: c.CPUMHz, Memory: boundlessMB}
	}
	return resource.Vector{CPU: c.CPUMHz, Memory: c.MemoryMB}
}

func (c Cluster) capacity() scheduler.Capacity {
	nodes := make([]scheduler.Node, c.Nodes)
	for i := range nodes {
		name := fmt.Sprintf("node-%06d", i+1)
		nodes[i] = scheduler.Node{ID: name, Name: name, Total: c.nodeSize(), Available: c.nodeSize()}
	}
	return scheduler.Capacity{Replace: true, Nodes: nodes}
}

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
	node := cluster.nodeSize()
	for i := range w.Jobs {
		job := &w.Jobs[i]
		if !log.InMHz && cluster.MemoryMB == 0 {
			job.Size.Memory = 0
		}
		if parts := max(divideUp(job.Size.CPU, node.CPU), divideUp(job.Size.Memory, node.Memory)); job.Count == 1 && parts > 1 {
			job.Count, job.Gang = int32(min(parts, MaxNodes+1)), true
		}
	}
	w.Jobs = slices.DeleteFunc(w.Jobs, func(job trace.Job) bool {
		each := memberSize(&job)
		perNode := min(node.CPU/each.CPU, node.Memory/max(1, each.Memory), trace.MaxCount)
		fits := perNode > 0 && (!job.Gang || perNode*int64(cluster.Nodes) >= int64(job.Count))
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

// memberSize is what each of a job's allocations takes.
func memberSize(job *trace.Job) resource.Vector {
	return resource.Vector{CPU: divideUp(job.Size.CPU, int64(job.Count)), Memory: divideUp(job.Size.Memory, int64(job.Count))}
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
