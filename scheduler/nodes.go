package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Node is a machine, or the whole pool of an allocator that chooses no nodes.
type Node struct {
	ID, Name string
	// An empty datacenter matches every job's.
	Datacenter, Class string
	// Attributes are keyed as constraints name them, such as "attr.kernel.name".
	Attributes map[string]string
	// Total is what the node could hold if it were empty.
	Total resource.Vector
	// Available is what usher may hold now, its own allocations included.
	Available resource.Vector
	// Largest bounds a single allocation. A zero leaves that to Total.
	Largest resource.Vector
	// Machine is all that the machine has, if other queues hand it out too.
	Machine resource.Vector
	// CoreMHz is 0 if the allocator does not tell.
	CoreMHz int64
	Devices []Device
}

// DeviceFault says why the allocator may not have found all of the node's devices, or is empty.
func (n *Node) DeviceFault() string { return n.Attributes["attr.nvidia.error"] }

func (n *Node) coreMHz() int64 { return cmp.Or(n.CoreMHz, resource.UsualCoreMHz) }

// Rounding is how an engine sizes allocations: raised to the minimum, then up to a multiple of the step.
type Rounding struct{ Minimum, Step resource.Vector }

// Capacity is a change to the nodes.
type Capacity struct {
	// Replace removes every node that is not in Nodes.
	Replace bool
	Nodes   []Node
	Removed []string
	// Nil leaves the rounding as it was.
	Rounding *Rounding
}

// node outlives its removal for as long as it has holdings.
type node struct {
	// Node is replaced, never changed, so that snapshots can share it.
	*Node
	// slot is its place in the index, or -1 if it takes no work.
	slot int
	// free is what is available and not held. largest bounds a single allocation.
	free, largest resource.Vector
	// holdings are those that have an end, sorted by it. endless counts the rest.
	holdings []*holding
	endless  int
	bookings []booking
	windows  []*state.Drain
	// tasks has all its holdings, in no order.
	tasks   []*holding
	easiest lossBound
	// deviceHolders are those of both sorts that hold devices. othersIDs names the devices that other queues hold.
	deviceHolders []*holding
	othersIDs     []string
	// offers remembers, by selector, what the node has for parts. It has nil for those that do not accept it.
	offers map[string]*offer
	// prices are as of the config pricedBy.
	prices   resource.Vector
	pricedBy *state.QueueConfig
}

func (n *Node) hasDevices() bool { return !n.Total.Others().IsZero() }

// update reports whether the change could alter what an empty cluster can hold.
func (t *timeline) update(capacity Capacity) (reshaped bool) {
	if capacity.Rounding != nil && *capacity.Rounding != t.rounding {
		t.rounding, reshaped = *capacity.Rounding, true
	}
	removed := capacity.Removed
	if capacity.Replace {
		removed = slices.Sorted(maps.Keys(t.nodes))
	}
	for _, id := range removed {
		if n := t.nodes[id]; n != nil && n.slot >= 0 {
			t.index.remove(n)
			t.dropIfEmpty(n)
			reshaped = true
		}
	}
	for _, described := range capacity.Nodes {
		n := t.node(described.ID)
		changed := n.slot < 0 || !n.sameKind(&described)
		if n.describe(&described); changed {
			n.reshape()
			t.drains.mark(n)
			reshaped = true
		}
		if n.slot < 0 {
			t.index.add(n)
		}
		t.index.refresh(n)
	}
	if reshaped {
		t.slowestCore = state.Never
		for _, n := range t.index.nodes {
			t.slowestCore = min(t.slowestCore, n.coreMHz())
		}
		if len(t.index.nodes) == 0 {
			t.slowestCore = resource.UsualCoreMHz
		}
	}
	return reshaped
}

func (n *node) describe(as *Node) { n.Node, n.free = as, as.Available.Minus(n.used()) }

func (n *node) used() resource.Vector { return n.Available.Minus(n.free) }

// reshape forgets what followed from the node's last description.
func (n *node) reshape() {
	n.offers, n.pricedBy, n.largest = nil, nil, n.Largest.Or(n.Total).Min(n.Total)
	for _, h := range n.deviceHolders {
		if h.ids != nil {
			size := h.size.Compute().Plus(n.devicesAmong(h.ids))
			n.free, h.size = n.free.Plus(h.size).Minus(size), size
		}
	}
}

// configure reports whether the amounts that belong to no node have changed.
func (t *timeline) configure(config *state.QueueConfig) bool {
	t.preempts, t.grace, t.longestGrace = config.Preemption != nil, config.GraceMs(), max(t.longestGrace, config.GraceMs())
	was, total := t.pool.Total, state.VectorOf(config.Pools)
	t.pool.describe(&Node{Total: total, Available: total})
	return total != was
}

func (n *Node) sameKind(other *Node) bool {
	return n.Name == other.Name && n.Datacenter == other.Datacenter && n.Class == other.Class &&
		n.Total == other.Total && n.Largest == other.Largest && maps.Equal(n.Attributes, other.Attributes) &&
		n.CoreMHz == other.CoreMHz && slices.EqualFunc(n.Devices, other.Devices, Device.equal)
}

// node makes up a node that is not known: allocations are heard of before capacity is.
func (t *timeline) node(id string) *node {
	if t.nodes[id] == nil {
		t.nodes[id] = &node{Node: &Node{ID: id}, slot: -1}
	}
	return t.nodes[id]
}

func (t *timeline) dropIfEmpty(n *node) {
	if n != t.pool && n.slot < 0 && len(n.holdings)+n.endless == 0 {
		delete(t.nodes, n.ID)
	}
}
