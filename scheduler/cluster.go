package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/state"
)

// Node is a machine, or the whole pool of an allocator that chooses no nodes.
type Node struct {
	ID, Name string
	// An empty datacenter matches every job's.
	Datacenter, Class string
	// Attributes are keyed as constraints name them, such as "attr.kernel.name".
	Attributes map[string]string
	// Total is what the node could hold if it were empty.
	Total Resources
	// Available is what usher may hold now, its own allocations included.
	Available Resources
	// Largest bounds a single allocation. A zero leaves that to Total.
	Largest Resources
	// Machine is all that the machine has, if other queues hand it out too.
	Machine Resources
}

// Rounding is how an engine sizes allocations: raised to the minimum, then up to a multiple of the step.
type Rounding struct{ Minimum, Step Resources }

// Capacity is a change to the nodes.
type Capacity struct {
	// Replace removes every node that is not in Nodes.
	Replace bool
	Nodes   []Node
	Removed []string
	// Nil leaves the rounding as it was.
	Rounding *Rounding
}

// cluster is the nodes and what usher holds on them.
type cluster struct {
	rounding Rounding
	nodes    map[string]*node
	// size counts the nodes that take work.
	size     int
	index    nodeIndex
	holdings map[string]*holding
	matcher  matcher
	refusals refusals
}

// node outlives its removal for as long as it has holdings.
type node struct {
	// Node is replaced, never changed, so that snapshots can share it.
	*Node
	// slot is its place in the index, or -1 if it takes no work.
	slot int
	used Resources
	// holdings are those that have an end, sorted by it. endless counts the rest.
	holdings []*holding
	endless  int
	// verdicts remembers, by selector, whether parts accept this node.
	verdicts map[string]bool
}

// holding is a live allocation.
type holding struct {
	node *node
	size Resources
	// endsAt is when its time limit runs out, or state.Never.
	endsAt int64
}

func newCluster() *cluster {
	return &cluster{nodes: map[string]*node{}, holdings: map[string]*holding{}}
}

func (n *node) free() Resources { return n.Available.minus(n.used) }

// freeAt returns what will be free at a time, going by the time limits.
func (n *node) freeAt(at int64) Resources {
	free := n.free()
	for _, h := range n.holdings {
		if h.endsAt > at {
			break
		}
		free = free.plus(h.size)
	}
	return free
}

func (n *Node) largest() Resources {
	return Resources{cmp.Or(n.Largest.CPUMHz, n.Total.CPUMHz), cmp.Or(n.Largest.MemoryMB, n.Total.MemoryMB)}.lower(n.Total)
}

// update reports whether the change could alter what an empty cluster can hold.
func (c *cluster) update(capacity Capacity) (reshaped bool) {
	if capacity.Rounding != nil && *capacity.Rounding != c.rounding {
		c.rounding, reshaped = *capacity.Rounding, true
	}
	removed := capacity.Removed
	if capacity.Replace {
		removed = slices.Sorted(maps.Keys(c.nodes))
	}
	for _, id := range removed {
		if n := c.nodes[id]; n != nil && n.slot >= 0 {
			c.index.remove(n)
			c.size--
			c.dropIfEmpty(n)
			reshaped = true
		}
	}
	for _, described := range capacity.Nodes {
		n := c.node(described.ID)
		if n.slot < 0 || !n.sameKind(&described) {
			n.verdicts, reshaped = nil, true
		}
		n.Node = &described
		if n.slot < 0 {
			c.index.add(n)
			c.size++
		}
		c.index.refresh(n)
	}
	return reshaped
}

func (n *Node) sameKind(other *Node) bool {
	return n.Name == other.Name && n.Datacenter == other.Datacenter && n.Class == other.Class &&
		n.Total == other.Total && n.Largest == other.Largest && maps.Equal(n.Attributes, other.Attributes)
}

// node makes up a node that is not known: allocations are heard of before capacity is.
func (c *cluster) node(id string) *node {
	if c.nodes[id] == nil {
		c.nodes[id] = &node{Node: &Node{ID: id}, slot: -1}
	}
	return c.nodes[id]
}

func (c *cluster) dropIfEmpty(n *node) {
	if n.slot < 0 && len(n.holdings)+n.endless == 0 {
		delete(c.nodes, n.ID)
	}
}

// observe takes in the latest row of an allocation.
func (c *cluster) observe(allocation *state.Allocation) {
	c.release(allocation.Id)
	if !allocation.Live() {
		return
	}
	h := &holding{node: c.node(allocation.NodeId), size: Resources{allocation.CpuMhz, allocation.MemoryMb}, endsAt: state.Never}
	if allocation.TimeLimitMs > 0 {
		h.endsAt = max(allocation.PlacedAt, allocation.StartedAt) + allocation.TimeLimitMs
	}
	c.holdings[allocation.Id] = h
	c.hold(h)
}

func (c *cluster) release(id string) {
	if h := c.holdings[id]; h != nil {
		delete(c.holdings, id)
		c.drop(h)
	}
}

func byEnd(h *holding, endsAt int64) int { return cmp.Compare(h.endsAt, endsAt) }

func (c *cluster) hold(h *holding) {
	n := h.node
	if h.endsAt == state.Never {
		n.endless++
	} else {
		// After its equals, which for a new allocation is mostly at the end.
		at, _ := slices.BinarySearchFunc(n.holdings, h.endsAt+1, byEnd)
		n.holdings = slices.Insert(n.holdings, at, h)
	}
	n.used = n.used.plus(h.size)
	c.index.refresh(n)
}

func (c *cluster) drop(h *holding) {
	n := h.node
	if h.endsAt == state.Never {
		n.endless--
	} else {
		at, _ := slices.BinarySearchFunc(n.holdings, h.endsAt, byEnd)
		n.holdings = without(n.holdings, at+slices.Index(n.holdings[at:], h))
	}
	n.used = n.used.minus(h.size)
	c.index.refresh(n)
	c.dropIfEmpty(n)
}

// without moves the shorter side. A pool is one node with all the holdings, and the oldest mostly end first.
func without(holdings []*holding, at int) []*holding {
	if len(holdings) == 1 {
		return nil
	}
	if at >= len(holdings)/2 {
		return slices.Delete(holdings, at, at+1)
	}
	copy(holdings[1:], holdings[:at])
	holdings[0] = nil
	return holdings[1:]
}
