package scheduler

import (
	"cmp"
	"slices"
	"sort"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// reservation is where and when a blocked head will start. It is worked out
// afresh for each decision; since backfill respects it, it never moves later.
type reservation struct {
	now int64
	// at is state.Never if the time limits do not tell.
	at int64
	// nodes has one for each of the head's allocations.
	nodes []*node
	// leftover is what the head will leave free on each of its nodes.
	leftover map[*node]Resources
}

// outlasts reports whether a job with this time limit, started now, ends before the head starts.
func (r *reservation) outlasts(timeLimit int64) bool {
	return r.at != state.Never && timeLimit <= r.at-r.now
}

// roomFor returns the room in which a job with this time limit cannot delay the head.
func (r *reservation) roomFor(timeLimit int64) room {
	if r.outlasts(timeLimit) {
		return anywhere
	}
	return func(n *node) Resources {
		if leftover, reserved := r.leftover[n]; reserved {
			return leftover.lower(n.free())
		}
		return n.free()
	}
}

// reserve finds the nodes on which the parts will fit soonest. The parts must fit an empty cluster.
func (c *cluster) reserve(parts []broker.Part, now int64) *reservation {
	r := &reservation{now: now, leftover: map[*node]Resources{}}
	if len(parts) == 1 && parts[0].Count == 1 {
		r.at, r.nodes = c.soonestNode(&parts[0], now)
	} else {
		r.at, r.nodes = c.soonestNodes(parts, now)
	}
	if r.at == state.Never {
		r.nodes = c.closestNodes(parts)
		for _, n := range r.nodes {
			r.leftover[n] = nothing
		}
		return r
	}
	for _, n := range r.nodes {
		r.leftover[n] = n.freeAt(r.at)
	}
	for n, size := range c.members(parts, r.nodes) {
		r.leftover[n] = r.leftover[n].minus(size)
	}
	return r
}

// members yields the node and size of each allocation of the parts.
func (c *cluster) members(parts []broker.Part, nodes []*node) func(func(*node, Resources) bool) {
	return func(yield func(*node, Resources) bool) {
		rest := nodes
		for _, part := range parts {
			for _, n := range rest[:min(int(part.Count), len(rest))] {
				if !yield(n, c.sizeOf(part)) {
					return
				}
			}
			rest = rest[min(int(part.Count), len(rest)):]
		}
	}
}

func (c *cluster) soonestNode(part *broker.Part, now int64) (soonest int64, nodes []*node) {
	soonest, size := state.Never, c.sizeOf(*part)
	for _, n := range c.index.nodes {
		free := n.free()
		for _, h := range n.holdings {
			if h.endsAt >= soonest {
				break
			}
			if free = free.plus(h.size); free.holds(size) {
				if c.accepts(n, part, size) {
					soonest, nodes = h.endsAt, []*node{n}
				}
				break
			}
		}
	}
	// A task past its limit is being stopped, and counts as ending now.
	return max(soonest, now), nodes
}

func (c *cluster) soonestNodes(parts []broker.Part, now int64) (int64, []*node) {
	var ends []int64
	for _, n := range c.index.nodes {
		for _, h := range n.holdings {
			ends = append(ends, max(h.endsAt, now))
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	fitAt := func(at int64) []*node {
		return c.fitAmong(c.index.nodes, parts, func(n *node) Resources { return n.freeAt(at) })
	}
	first := sort.Search(len(ends), func(i int) bool { return fitAt(ends[i]) != nil })
	if first == len(ends) {
		return state.Never, nil
	}
	return ends[first], fitAt(ends[first])
}

// closestNodes returns the nodes that are nearest to holding the parts.
func (c *cluster) closestNodes(parts []broker.Part) []*node {
	var whole Resources
	for _, part := range parts {
		size := c.sizeOf(part)
		whole = whole.plus(Resources{size.CPUMHz * int64(part.Count), size.MemoryMB * int64(part.Count)})
	}
	nodes := slices.Clone(c.index.nodes)
	slices.SortStableFunc(nodes, func(a, b *node) int {
		return cmp.Compare(a.free().distance(whole.lower(a.Total)), b.free().distance(whole.lower(b.Total)))
	})
	// Room that others hold may never come free, so it is counted on last.
	if chosen := c.fitAmong(nodes, parts, whenOurs); chosen != nil {
		return chosen
	}
	if chosen := c.fitAmong(nodes, parts, whenEmpty); chosen != nil {
		return chosen
	}
	// Packing depends on the order, and this is the one in which the parts were judged to fit.
	return c.fitAmong(c.index.nodes, parts, whenEmpty)
}
