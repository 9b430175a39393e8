package leader

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Node is a node as a queue's allocator last reported it.
type Node struct {
	scheduler.Node
	Queue string
	// Drivers are those that the allocator can run. "*" stands for any.
	Drivers []string
	// Ready is false while the allocator is down.
	Ready bool
}

// Nodes returns the nodes of all queues, by queue and ID.
func (s *Server) Nodes(ctx context.Context) ([]Node, error) {
	if _, err := s.leadership(ctx); err != nil {
		return nil, err
	}
	var nodes []Node
	for row := range s.store.View().Queues() {
		q, err := s.queue(ctx, row.Config.Name)
		if err != nil {
			return nil, err
		}
		e := q.runner.awaitLaunch(ctx)
		for _, node := range q.runner.nodes.whole().Nodes {
			nodes = append(nodes, Node{Node: node, Queue: q.name, Drivers: e.capabilities.GetDrivers(), Ready: e.serving != nil})
		}
	}
	return nodes, nil
}

// nodeTable is the sum of an allocator's reports of capacity.
type nodeTable struct {
	mu       sync.Mutex
	nodes    map[string]scheduler.Node
	rounding scheduler.Rounding
	// fastestCore is no less than the MHz of any node's core, or 0 before the first node.
	fastestCore atomic.Int64
}

// update returns the change in the scheduler's terms. With replace, it is all that there is.
func (t *nodeTable) update(report *allocator.Capacity, replace bool) *scheduler.Capacity {
	t.mu.Lock()
	defer t.mu.Unlock()
	if replace {
		t.nodes, t.rounding = map[string]scheduler.Node{}, scheduler.Rounding{}
	}
	if report.GetMinimum() != nil {
		t.rounding.Minimum = resources(report.Minimum)
	}
	if report.GetStep() != nil {
		t.rounding.Step = resources(report.Step)
	}
	change := &scheduler.Capacity{Replace: replace, Removed: report.GetRemoved(), Rounding: new(t.rounding)}
	for _, id := range change.Removed {
		delete(t.nodes, id)
	}
	for _, n := range report.GetNodes() {
		node := scheduler.Node{
			ID: n.Id, Name: n.Name, Datacenter: n.Datacenter, Class: n.Class, Attributes: n.Attributes,
			Total: resources(n.Total), Available: resources(n.Available), Largest: resources(n.Largest), Machine: resources(n.Machine),
			CoreMHz: max(0, n.CoreMhz),
		}
		for name, most := range n.Largest.GetDevices() {
			node.Largest = node.Largest.With(name, most)
		}
		for _, d := range n.Devices {
			count, taken := d.Count, d.Taken
			if len(d.Ids) > 0 {
				count, taken = int64(len(d.Ids)), 0
			}
			// A plugin's slip must not pass for another resource.
			if resource.IsModel(d.Name) && resource.TypeOf(d.Name) != "" && state.CheckName(d.Name) == nil && count > 0 {
				node.AddDevices(scheduler.Device{Name: d.Name, IDs: d.Ids, Attributes: d.Attributes}, count, taken)
			}
		}
		t.nodes[node.ID] = node
		t.fastestCore.Store(max(t.fastestCore.Load(), cmp.Or(node.CoreMHz, resource.UsualCoreMHz)))
		change.Nodes = append(change.Nodes, node)
	}
	return change
}

func (t *nodeTable) whole() scheduler.Capacity {
	t.mu.Lock()
	defer t.mu.Unlock()
	capacity := scheduler.Capacity{Replace: true, Rounding: new(t.rounding)}
	for _, id := range slices.Sorted(maps.Keys(t.nodes)) {
		capacity.Nodes = append(capacity.Nodes, t.nodes[id])
	}
	return capacity
}

func resources(r *allocator.Resources) resource.Vector {
	return resource.Vector{CPU: r.GetCpuMhz(), Memory: r.GetMemoryMb()}
}
