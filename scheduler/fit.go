package scheduler

import (
	"cmp"
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state/resource"
)

// seat is a node for one allocation, and what that takes of it.
type seat struct {
	*node
	size resource.Vector
}

// room says how much of a node may be used.
type room func(*node) resource.Vector

func whenNow(n *node) resource.Vector { return n.free }

// whenOurs is the room once usher's own allocations have ended.
func whenOurs(n *node) resource.Vector { return n.Available }

func whenEmpty(n *node) resource.Vector { return n.Total }

// rounded returns a size as the engine rounds it.
func (t *timeline) rounded(size resource.Vector) resource.Vector {
	if t.rounding == (Rounding{}) {
		return size
	}
	return size.Max(t.rounding.Minimum).RoundUp(t.rounding.Step)
}

// leastOf returns what one of a part's allocations takes of any node. Without extras it takes just that.
func (t *timeline) leastOf(part *broker.Part) resource.Vector {
	size := part.Size
	if part.Extras != nil {
		size.CPU += part.Extras.Cores * t.slowestCore
	}
	return t.rounded(size)
}

// sumOf returns the least that the parts take of nodes.
func (t *timeline) sumOf(parts []broker.Part) (sum resource.Vector) {
	for i := range parts {
		sum = sum.Plus(t.leastOf(&parts[i]).Times(int64(parts[i].Count)))
	}
	return sum
}

// pooledBy returns what the parts take of the queue's pools.
func pooledBy(parts []broker.Part) (sum resource.Vector) {
	for i := range parts {
		if extras := parts[i].Extras; extras != nil {
			sum = sum.Plus(extras.Pooled.Times(int64(parts[i].Count)))
		}
	}
	return sum
}

// seatOn finds one of a part's allocations a place within some of a node's room, which holds the least.
func (t *timeline) seatOn(n *node, part *broker.Part, least, room resource.Vector) (seat, bool) {
	o := t.matcher.offer(n, part)
	if o == nil || part.Extras == nil {
		return seat{n, least}, o != nil && n.largest.Holds(least)
	}
	size := part.Size
	size.CPU += o.cores
	size, found := o.choose(t.rounded(size), room, func(int, *Device) {})
	return seat{n, size}, found && room.Holds(size) && n.largest.Holds(size)
}

// fitAmong returns a seat for each allocation of the parts, or nil. It tries the nodes in the order given.
func (t *timeline) fitAmong(nodes []*node, parts []broker.Part, usable room) []seat {
	return t.pack(parts, usable, candidates{nodes: nodes})
}

// candidates is the nodes to try, in order. If they are an index's own, its tree passes over the full ones.
type candidates struct {
	nodes []*node
	tree  roomTree
}

// next returns the first place, from one on, of a node that may have room.
func (c candidates) next(size resource.Vector, from int) int {
	if c.tree == nil || from >= len(c.nodes) {
		return from
	}
	return c.tree.next(size, from)
}

func (t *timeline) pack(parts []broker.Part, usable room, search candidates) []seat {
	if len(parts) == 1 {
		return t.packPart(&parts[0], usable, search)
	}
	taken := map[*node]resource.Vector{}
	chosen := make([][]seat, len(parts))
	for _, i := range t.packingOrder(parts) {
		if parts[i].Count == 0 {
			continue
		}
		if chosen[i] = t.packPart(&parts[i], func(n *node) resource.Vector { return usable(n).Minus(taken[n]) }, search); chosen[i] == nil {
			return nil
		}
		for _, s := range chosen[i] {
			taken[s.node] = taken[s.node].Plus(s.size)
		}
	}
	return slices.Concat(chosen...)
}

// packingOrder puts the choosy parts first, and then the large, while they still have their pick.
func (t *timeline) packingOrder(parts []broker.Part) []int {
	order := make([]int, len(parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b, free := &parts[i], &parts[j], resource.Vector{}
		return cmp.Or(cmp.Compare(len(b.Selector), len(a.Selector)),
			cmp.Compare(b.Size.Amount(resource.GPU), a.Size.Amount(resource.GPU)), cmp.Compare(t.leastOf(b).Price(free), t.leastOf(a).Price(free)))
	})
	return order
}

func (t *timeline) packPart(part *broker.Part, usable room, search candidates) (chosen []seat) {
	least := t.leastOf(part)
	for at := search.next(least, 0); at < len(search.nodes) && part.Count > 0; at = search.next(least, at+1) {
		n := search.nodes[at]
		for left := usable(n); left.Holds(least); {
			s, ok := t.seatOn(n, part, least, left)
			if !ok {
				break
			}
			if chosen = append(chosen, s); len(chosen) == int(part.Count) {
				return chosen
			}
			left = left.Minus(s.size)
		}
	}
	return nil
}
