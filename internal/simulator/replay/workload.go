package replay

import (
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/scheduler"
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

func (c Cluster) nodeSize() scheduler.Resources {
	if c.MemoryMB == 0 {
		return scheduler.Resources{CPUMHz: c.CPUMHz, MemoryMB: boundlessMB}
	}
	return scheduler.Resources{CPUMHz: c.CPUMHz, MemoryMB: c.MemoryMB}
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
			job.MemoryMB = 0
		}
		if parts := max(divideUp(job.CPUMHz, node.CPUMHz), divideUp(job.MemoryMB, node.MemoryMB)); job.Count == 1 && parts > 1 {
			job.Count, job.Gang = int32(min(parts, MaxNodes+1)), true
		}
	}
	w.Jobs = slices.DeleteFunc(w.Jobs, func(job trace.Job) bool {
		each := memberSize(&job)
		perNode := min(node.CPUMHz/each.CPUMHz, node.MemoryMB/max(1, each.MemoryMB), trace.MaxCount)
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

// First returns the workload's first n jobs.
func (w *Workload) First(n int) *Workload {
	part := *w
	part.Jobs = w.Jobs[:n]
	return &part
}

// memberSize is what each of a job's allocations takes.
func memberSize(job *trace.Job) scheduler.Resources {
	return scheduler.Resources{CPUMHz: divideUp(job.CPUMHz, int64(job.Count)), MemoryMB: divideUp(job.MemoryMB, int64(job.Count))}
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
