package scheduler

import (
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
	// seats has one for each allocation, and shares the sum of those on each node, in the same order.
	seats, shares []seat
	pooled        resource.Vector
}

// reserve books the nodes on which a demand will fit soonest, around the reservations that there are. It must fit an empty cluster.
func (t *timeline) reserve(d demand, mayGuess bool) *reservation {
	r := &reservation{pooled: pooledBy(d.parts)}
	t.extendGuesses()
	if len(d.parts) == 1 && d.parts[0].Count == 1 && len(t.reservations) == 0 && r.pooled.IsZero() {
		r.at, r.seats = t.soonestNode(&d.parts[0], d.limit)
	} else {
		r.at, r.seats = t.soonestNodes(d)
	}
	r.shares = byNode(r.seats)
	r.guessed = slices.ContainsFunc(r.shares, func(s seat) bool { return s.guessedBy(r.at) }) || !r.pooled.IsZero() && t.pool.guessedBy(r.at)
	if r.guessed && !mayGuess {
		r.at, r.guessed = state.Never, false
	}
	if r.at == state.Never {
		r.seats = t.closestNodes(d)
		r.shares = byNode(r.seats)
	}
	until := after(r.at, d.duration)
	for _, s := range r.shares {
		if r.at == state.Never {
			s.size = s.setAside(len(r.seats) > 1)
		}
		s.bookings = append(s.bookings, booking{r.at, until, s.size})
	}
	if !r.pooled.IsZero() {
		t.pool.bookings = append(t.pool.bookings, booking{r.at, until, r.pooled})
	}
	t.reservations = append(t.reservations, r)
	return r
}

// byNode adds up the seats on each node.
func byNode(seats []seat) []seat {
	if len(seats) < 2 {
		return seats
	}
	var shares []seat
	places := map[*node]int{}
	for _, s := range seats {
		if at, known := places[s.node]; known {
			shares[at].size = shares[at].size.Plus(s.size)
		} else {
			places[s.node], shares = len(shares), append(shares, s)
		}
	}
	return shares
}

// setAside is what must stay free for a share whose time is unknown. A gang keeps all of
// what its nodes were chosen by, or others would make them worse choices, one after another.
func (s seat) setAside(inGang bool) resource.Vector {
	switch {
	case s.size.Others().IsZero() && inGang:
		return s.Total.Plus(s.size)
	case s.size.Others().IsZero():
		return s.size
	}
	size := s.size.Minus(s.freedWithDevices(s.size)).Max(resource.Vector{})
	if inGang {
		return size.Max(s.Total.Others())
	}
	return size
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
		for _, s := range r.shares {
			s.bookings = s.bookings[:0]
		}
	}
	t.reservations, t.pool.bookings = t.reservations[:0], t.pool.bookings[:0]
}

// soonestNode is soonestNodes for the usual case, in one pass.
func (t *timeline) soonestNode(part *broker.Part, limit int64) (soonest int64, seats []seat) {
	soonest, least := state.Never, t.leastOf(part)
	for _, n := range t.index.nodes {
		if n.windows == nil && (len(n.holdings) == 0 || n.holdings[0].endsAt >= soonest) || !n.largest.Holds(least) || t.matcher.offer(n, part) == nil {
			continue
		}
		try := func(free resource.Vector, at int64) {
			if n.windows != nil {
				at = n.nextOpening(max(at, t.now), limit)
			}
			if s, ok := t.seatOn(n, part, least, free); ok && at < soonest {
				soonest, seats = at, append(seats[:0], s)
			}
		}
		free := n.free
		if n.windows != nil && free.Holds(least) {
			try(free, t.now)
		}
		for _, h := range n.holdings {
			if h.endsAt >= soonest {
				break
			}
			if free = free.Plus(h.size); free.Holds(least) {
				try(free, h.endsAt)
			}
		}
	}
	// A task past its limit is being stopped, and counts as ending now.
	return max(soonest, t.now), seats
}

func (t *timeline) soonestNodes(d demand) (int64, []seat) {
	var ends []int64
	for _, n := range append(slices.Clip(t.index.nodes), t.pool) {
		for _, h := range n.holdings {
			ends = append(ends, max(h.endsAt, t.now))
		}
		for _, b := range n.bookings {
			if b.until != state.Never {
				ends = append(ends, b.until)
			}
		}
	}
	for _, drain := range t.drains.all {
		if drain.UntilAt > t.now {
			ends = append(ends, drain.UntilAt)
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	fitAt := func(at int64) []seat {
		if !t.poolHolds(d, t.pool.freeAt(at), at) {
			return nil
		}
		usable := func(n *node) resource.Vector { return n.usable(n.freeAt(at), at, d) }
		// What waits for a pool alone need not wait for a node too.
		if !pooledBy(d.parts).IsZero() {
			if seats := t.fitAmong(t.index.nodes, d.parts, func(n *node) resource.Vector { return usable(n).Min(n.free) }); seats != nil {
				return seats
			}
		}
		return t.fitAmong(t.index.nodes, d.parts, usable)
	}
	for _, point := range append(t.drains.turningPoints(d.limit), state.Never) {
		before, _ := slices.BinarySearch(ends, point)
		span := ends[:before]
		// Without reservations, room only grows from one turning point to the next.
		if ends = ends[before:]; len(t.reservations) == 0 {
			span = span[sort.Search(len(span), func(i int) bool { return fitAt(span[i]) != nil }):]
		}
		for _, at := range span {
			if seats := fitAt(at); seats != nil {
				return at, seats
			}
		}
	}
	return state.Never, nil
}

// closestNodes returns the nodes that are nearest to holding the parts. Devices count first, since only those are never lent out meanwhile.
// It returns nil if drains leave it none.
func (t *timeline) closestNodes(d demand) []seat {
	open := slices.DeleteFunc(slices.Clone(t.index.nodes), func(n *node) bool { return n.nextOpening(t.now, d.limit) == state.Never })
	parts, whole, nodes := d.parts, t.sumOf(d.parts), slices.Clone(open)
	distances := make([][2]float64, len(t.index.nodes))
	for _, n := range nodes {
		free, share := n.free, whole.Min(n.Total)
		distances[n.slot] = [2]float64{free.Others().Distance(share.Others()), free.Distance(share)}
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return slices.Compare(distances[a.slot][:], distances[b.slot][:]) })
	// Room that others hold may never come free, so it is counted on last.
	if chosen := t.fitAmong(nodes, parts, whenOurs); chosen != nil {
		return chosen
	}
	if chosen := t.fitAmong(nodes, parts, whenEmpty); chosen != nil {
		return chosen
	}
	// Packing depends on the order, and this is the one in which the parts were found feasible.
	return t.fitAmong(open, parts, whenEmpty)
}
