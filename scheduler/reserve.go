package scheduler

import (
	"cmp"
	"slices"
	"sort"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// reservation is where and when a demand that does not fit will start. Reservations are
// worked out afresh for each decision; since what starts respects them, only a wrong guess moves one later.
type reservation struct {
	// at is state.Never if nothing tells. guessed says that it counts on a job with no time limit to end as expected.
	at      int64
	guessed bool
	// nodes has one for each allocation.
	nodes []*node
}

// reserve books the nodes on which a demand will fit soonest, around the reservations that there are. It must fit an empty cluster.
func (t *timeline) reserve(d demand, mayGuess bool) *reservation {
	r := new(reservation)
	t.extendGuesses()
	if len(d.parts) == 1 && d.parts[0].Count == 1 && len(t.reservations) == 0 {
		r.at, r.nodes = t.soonestNode(&d.parts[0])
	} else {
		r.at, r.nodes = t.soonestNodes(d)
	}
	r.guessed = slices.ContainsFunc(slices.Compact(slices.Clone(r.nodes)), func(n *node) bool { return n.guessedBy(r.at) })
	if r.guessed && !mayGuess {
		r.at, r.guessed = state.Never, false
	}
	if r.at == state.Never {
		r.nodes = t.closestNodes(d.parts)
	}
	for n, size := range t.members(d.parts, r.nodes) {
		// A gang's members on one node are one booking.
		if last := len(n.bookings) - 1; last >= 0 && n.bookings[last].from == r.at && n.bookings[last].until == after(r.at, d.duration) {
			n.bookings[last].size = n.bookings[last].size.Plus(size)
		} else {
			n.bookings = append(n.bookings, booking{r.at, after(r.at, d.duration), size})
		}
	}
	t.reservations = append(t.reservations, r)
	return r
}

// guessedBy reports whether the room that the node will have at a time rests on a guess.
func (n *node) guessedBy(at int64) bool {
	for _, h := range n.holdings {
		if h.endsAt > at || h.guess != nil {
			return h.endsAt <= at
		}
	}
	return false
}

func (t *timeline) cancelReservations() {
	for _, r := range t.reservations {
		for _, n := range r.nodes {
			n.bookings = n.bookings[:0]
		}
	}
	t.reservations = t.reservations[:0]
}

// soonestNode is soonestNodes for the usual case, in one pass.
func (t *timeline) soonestNode(part *broker.Part) (soonest int64, nodes []*node) {
	soonest, size := state.Never, t.sizeOf(*part)
	for _, n := range t.index.nodes {
		free := n.free()
		for _, h := range n.holdings {
			if h.endsAt >= soonest {
				break
			}
			if free = free.Plus(h.size); free.Holds(size) {
				if t.accepts(n, part, size) {
					soonest, nodes = h.endsAt, []*node{n}
				}
				break
			}
		}
	}
	// A task past its limit is being stopped, and counts as ending now.
	return max(soonest, t.now), nodes
}

func (t *timeline) soonestNodes(d demand) (int64, []*node) {
	var ends []int64
	for _, n := range t.index.nodes {
		for _, h := range n.holdings {
			ends = append(ends, max(h.endsAt, t.now))
		}
		for _, b := range n.bookings {
			if b.until != state.Never {
				ends = append(ends, b.until)
			}
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	fitAt := func(at int64) []*node {
		return t.fitAmong(t.index.nodes, d.parts, func(n *node) resource.Vector { return n.throughout(n.freeAt(at), at, after(at, d.duration)) })
	}
	// Without reservations, room only grows.
	if len(t.reservations) == 0 {
		ends = ends[sort.Search(len(ends), func(i int) bool { return fitAt(ends[i]) != nil }):]
	}
	for _, at := range ends {
		if nodes := fitAt(at); nodes != nil {
			return at, nodes
		}
	}
	return state.Never, nil
}

// closestNodes returns the nodes that are nearest to holding the parts.
func (t *timeline) closestNodes(parts []broker.Part) []*node {
	whole, nodes := t.sumOf(parts), slices.Clone(t.index.nodes)
	slices.SortStableFunc(nodes, func(a, b *node) int {
		return cmp.Compare(a.free().Distance(whole.Min(a.Total)), b.free().Distance(whole.Min(b.Total)))
	})
	// Room that others hold may never come free, so it is counted on last.
	if chosen := t.fitAmong(nodes, parts, whenOurs); chosen != nil {
		return chosen
	}
	if chosen := t.fitAmong(nodes, parts, whenEmpty); chosen != nil {
		return chosen
	}
	// Packing depends on the order, and this is the one in which the parts were found feasible.
	return t.fitAmong(t.index.nodes, parts, whenEmpty)
}
