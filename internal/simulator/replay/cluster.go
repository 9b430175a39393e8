package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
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
	GPUs     int64 `json:"node_gpus"`
}

// Processors returns one node of n processors.
func Processors(n int64) Cluster { return Cluster{Nodes: 1, CPUMHz: n * trace.ProcessorMHz} }

// Total is the sum over the nodes. It has no memory if that is not bounded.
func (c Cluster) Total() resource.Vector { return c.stated().Times(int64(c.Nodes)) }

// Prices returns what jobs are sized and charged by in a queue. Memory that is not bounded adds nothing to a GPU's.
func (c Cluster) Prices(queue *state.QueueConfig) resource.Vector {
	return scheduler.Prices(queue, slices.Values([]*scheduler.Node{{Total: c.stated()}}))
}

func (c Cluster) stated() resource.Vector {
	return resource.Vector{CPU: c.CPUMHz, Memory: c.MemoryMB}.With(resource.GPU, c.GPUs)
}

func (c Cluster) nodeSize() resource.Vector {
	size := c.stated()
	size.Memory = cmp.Or(size.Memory, boundlessMB)
	return size
}

func (c Cluster) capacity(coreMHz int64) scheduler.Capacity {
	nodes, size := make([]scheduler.Node, c.Nodes), c.nodeSize()
	for i := range nodes {
		name := fmt.Sprintf("node-%06d", i+1)
		nodes[i] = scheduler.Node{ID: name, Name: name, Total: size, Available: size, CoreMHz: coreMHz}
	}
	return scheduler.Capacity{Replace: true, Nodes: nodes}
}

// nodesFor returns the fewest among which a size can be divided.
func (c Cluster) nodesFor(size resource.Vector) int64 {
	node := c.nodeSize()
	return max(divideUp(size.CPU, node.CPU), divideUp(size.Memory, node.Memory), divideUp(size.Amount(resource.GPU), max(1, c.GPUs)))
}

// holds reports whether a job could run on the empty cluster. It packs a gang as the scheduler does, the larger members first.
func (c Cluster) holds(job *trace.Job) bool {
	node := c.nodeSize()
	each, larger := members(job)
	if larger == 0 {
		perNode := timesIn(node, each)
		return perNode > 0 && (!job.Gang || perNode*int64(c.Nodes) >= int64(job.Count))
	}
	large := each.With(resource.GPU, 1)
	perNode := timesIn(node, large)
	if perNode == 0 || !job.Gang {
		return perNode > 0
	}
	beside := func(n int64) int64 { return timesIn(node.Minus(large.Times(n)), each) }
	full, rest := larger/perNode, larger%perNode
	begun := min(1, rest)
	empty := int64(c.Nodes) - full - begun
	return empty >= 0 && full*beside(perNode)+begun*beside(rest)+empty*beside(0) >= int64(job.Count)-larger
}

// members divides a job equally among its allocations. A GPU cannot be divided, so the larger ones have one more than each.
func members(job *trace.Job) (each resource.Vector, larger int64) {
	count, gpus := int64(job.Count), job.Size.Amount(resource.GPU)
	return resource.Vector{CPU: divideUp(job.Size.CPU, count), Memory: divideUp(job.Size.Memory, count)}.With(resource.GPU, gpus/count), gpus % count
}

// timesIn returns how many of a size fit in some room.
func timesIn(room, size resource.Vector) int64 {
	times := min(room.CPU/size.CPU, trace.MaxCount)
	if size.Memory > 0 {
		times = min(times, room.Memory/size.Memory)
	}
	if gpus := size.Amount(resource.GPU); gpus > 0 {
		times = min(times, room.Amount(resource.GPU)/gpus)
	}
	return times
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
