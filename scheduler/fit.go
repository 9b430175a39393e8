package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state/resource"
)

// room says how much of a node may be used.
type room func(*node) resource.Vector

// whenOurs is the room once usher's own allocations have ended.
func whenOurs(n *node) resource.Vector { return n.Available }

func whenEmpty(n *node) resource.Vector { return n.Total }

// sizeOf returns the size of one of a part's allocations, as the engine rounds it.
func (t *timeline) sizeOf(part broker.Part) resource.Vector {
	if t.rounding == (Rounding{}) {
		return part.Size
	}
	return part.Size.Max(t.rounding.Minimum).RoundUp(t.rounding.Step)
}

func (t *timeline) sumOf(parts []broker.Part) (sum resource.Vector) {
	for _, part := range parts {
		sum = sum.Plus(t.sizeOf(part).Times(int64(part.Count)))
	}
	return sum
}

// accepts reports whether a node could ever take one of a part's allocations.
func (t *timeline) accepts(n *node, part *broker.Part, size resource.Vector) bool {
	return n.largest().Holds(size) && t.matcher.matches(n, part)
}

// fitAmong returns a node for each allocation of the parts, or nil. It tries the nodes in the order given.
func (t *timeline) fitAmong(nodes []*node, parts []broker.Part, usable room) []*node {
	return t.pack(parts, usable, candidates{nodes: nodes})
}

// candidates is the nodes to try, in order. If they are an index's own, that passes over the full ones.
type candidates struct {
	nodes []*node
	index *nodeIndex
}

// next returns the first place, from one on, of a node that may have room.
func (c candidates) next(size resource.Vector, from int) int {
	if c.index == nil || from >= len(c.nodes) {
		return from
	}
	return c.index.next(size, from)
}

func (t *timeline) pack(parts []broker.Part, usable room, search candidates) []*node {
	if len(parts) == 1 {
		return t.packPart(&parts[0], usable, search)
	}
	// The choosy parts go first, and then the large, while they still have their pick.
	order := make([]int, len(parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := parts[i], parts[j]
		return cmp.Or(cmp.Compare(len(b.Selector), len(a.Selector)), cmp.Compare(b.Size.Price(), a.Size.Price()))
	})
	taken := map[*node]resource.Vector{}
	chosen := make([][]*node, len(parts))
	for _, i := range order {
		if parts[i].Count == 0 {
			continue
		}
		if chosen[i] = t.packPart(&parts[i], func(n *node) resource.Vector { return usable(n).Minus(taken[n]) }, search); chosen[i] == nil {
			return nil
		}
		for _, n := range chosen[i] {
			taken[n] = taken[n].Plus(t.sizeOf(parts[i]))
		}
	}
	return slices.Concat(chosen...)
}

func (t *timeline) packPart(part *broker.Part, usable room, search candidates) []*node {
	size := t.sizeOf(*part)
	var chosen []*node
	for at := search.next(size, 0); at < len(search.nodes); at = search.next(size, at+1) {
		n := search.nodes[at]
		if left := usable(n); left.Holds(size) && t.accepts(n, part, size) {
			for ; left.Holds(size) && len(chosen) < int(part.Count); left = left.Minus(size) {
				chosen = append(chosen, n)
			}
		}
		if len(chosen) == int(part.Count) {
			return chosen
		}
	}
	return nil
}

// obstacle is the broker's feasibility check. With no nodes at all, no job is singled out.
func (t *timeline) obstacle(footprint *broker.Footprint) string {
	if len(t.index.nodes) == 0 || t.fitAmong(t.index.nodes, footprint.Parts, whenEmpty) != nil {
		return ""
	}
	for _, part := range footprint.Parts {
		if why := t.whyNoNode(part); why != "" && part.Count > 0 {
			return why
		}
	}
	return fmt.Sprintf("its gang of %d would not fit even if the nodes were empty", footprint.Members)
}

func (t *timeline) whyNoNode(part broker.Part) string {
	size := t.sizeOf(part)
	var closest *node
	for _, n := range t.index.nodes {
		if t.matcher.matches(n, &part) && (closest == nil || n.largest().Distance(size) < closest.largest().Distance(size)) {
			closest = n
		}
	}
	if closest == nil {
		return t.matcher.whyNoMatch(t.index.nodes, &part)
	}
	if !closest.largest().Holds(size) {
		return fmt.Sprintf("it needs %v, and no node that it may use takes more than %v", size, closest.largest())
	}
	return ""
}
