package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/broker"
)

// room says how much of a node may be used.
type room func(*node) Resources

func anywhere(n *node) Resources { return n.free() }

// whenOurs is the room once usher's own allocations have ended.
func whenOurs(n *node) Resources { return n.Available }

func whenEmpty(n *node) Resources { return n.Total }

// sizeOf returns the size of one of a part's allocations, as the engine rounds it.
func (c *cluster) sizeOf(part broker.Part) Resources {
	size := Resources{part.CPUMHz, part.MemoryMB}.upper(c.rounding.Minimum)
	return Resources{roundUp(size.CPUMHz, c.rounding.Step.CPUMHz), roundUp(size.MemoryMB, c.rounding.Step.MemoryMB)}
}

// accepts reports whether a node could ever take one of a part's allocations.
func (c *cluster) accepts(n *node, part *broker.Part, size Resources) bool {
	return n.largest().holds(size) && c.matcher.matches(n, part)
}

// fit returns a node for each allocation of the parts, in their order, or nil.
// The room must be within what is free now. Taking the first node that fits
// packs the early nodes, and keeps the late ones whole for large jobs.
func (c *cluster) fit(parts []broker.Part, usable room) []*node {
	if len(c.refusals.byNode) > 0 {
		if chosen := c.pack(parts, c.refusals.sparing(usable), c.index.search); chosen != nil {
			return chosen
		}
	}
	return c.pack(parts, usable, c.index.search)
}

// fitAmong is fit for any room, and tries the nodes in the order given.
func (c *cluster) fitAmong(nodes []*node, parts []broker.Part, usable room) []*node {
	return c.pack(parts, usable, func(_ Resources, visit func(*node) bool) {
		for _, n := range nodes {
			if !visit(n) {
				return
			}
		}
	})
}

func (c *cluster) pack(parts []broker.Part, usable room, search func(Resources, func(*node) bool)) []*node {
	if len(parts) == 1 {
		return c.packPart(&parts[0], usable, search)
	}
	// The choosy parts go first, and then the large, while they still have their pick.
	order := make([]int, len(parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := parts[i], parts[j]
		return cmp.Or(cmp.Compare(len(b.Selector), len(a.Selector)), cmp.Compare(b.CPUMHz+b.MemoryMB, a.CPUMHz+a.MemoryMB))
	})
	taken := map[*node]Resources{}
	chosen := make([][]*node, len(parts))
	for _, i := range order {
		if parts[i].Count == 0 {
			continue
		}
		if chosen[i] = c.packPart(&parts[i], func(n *node) Resources { return usable(n).minus(taken[n]) }, search); chosen[i] == nil {
			return nil
		}
		for _, n := range chosen[i] {
			taken[n] = taken[n].plus(c.sizeOf(parts[i]))
		}
	}
	return slices.Concat(chosen...)
}

func (c *cluster) packPart(part *broker.Part, usable room, search func(Resources, func(*node) bool)) []*node {
	size := c.sizeOf(*part)
	var chosen []*node
	search(size, func(n *node) bool {
		if left := usable(n); left.holds(size) && c.accepts(n, part, size) {
			for ; left.holds(size) && len(chosen) < int(part.Count); left = left.minus(size) {
				chosen = append(chosen, n)
			}
		}
		return len(chosen) < int(part.Count)
	})
	if len(chosen) < int(part.Count) {
		return nil
	}
	return chosen
}

// obstacle is the broker's feasibility check. With no nodes at all, no job is singled out.
func (c *cluster) obstacle(footprint *broker.Footprint) string {
	if c.size == 0 || c.fitAmong(c.index.nodes, footprint.Parts, whenEmpty) != nil {
		return ""
	}
	for _, part := range footprint.Parts {
		if why := c.whyNoNode(part); why != "" && part.Count > 0 {
			return why
		}
	}
	return fmt.Sprintf("its gang of %d would not fit even if the nodes were empty", footprint.Members)
}

func (c *cluster) whyNoNode(part broker.Part) string {
	size := c.sizeOf(part)
	var closest *node
	for _, n := range c.index.nodes {
		if c.matcher.matches(n, &part) && (closest == nil || n.largest().distance(size) < closest.largest().distance(size)) {
			closest = n
		}
	}
	if closest == nil {
		return c.matcher.whyNoMatch(c.index.nodes, &part)
	}
	if !closest.largest().holds(size) {
		return fmt.Sprintf("it needs %v, and no node that it may use takes more than %v", size, closest.largest())
	}
	return ""
}
