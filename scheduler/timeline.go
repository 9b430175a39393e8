package scheduler

import (
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// timeline says how much room each node has, and when: live allocations give theirs back at
// their time limits or, with none, when expected to. Reservations take some, and drains all. Fitting, backfill and estimates all ask it.
type timeline struct {
	now      int64
	rounding Rounding
	nodes    map[string]*node
	// index has the nodes that take work.
	index nodeIndex
	// slowestCore is the least that a core is on any of them, in MHz.
	slowestCore int64
	// pool stands for what belongs to no node.
	pool         *node
	holdings     map[string]*holding
	reservations []*reservation
	// No guess runs out before nextOutlived.
	nextOutlived int64
	matcher      matcher
	refusals     refusals
	running
	drains   drains
	headroom headroom
	// grace is the config's, and longestGrace no less than that of any eviction.
	preempts            bool
	grace, longestGrace int64
}

// demand is what one placement needs, and for how long. Either time may be state.Never.
type demand struct {
	parts []broker.Part
	// duration may be a guess. Drains go by the time limit.
	duration, limit int64
}

// booking is a reservation's part of one node. One from state.Never may start at any time, so its room is set aside from now on.
type booking struct {
	from, until int64
	size        resource.Vector
}

func newTimeline(now int64) *timeline {
	return &timeline{
		now: now, slowestCore: resource.UsualCoreMHz, nodes: map[string]*node{}, pool: &node{Node: new(Node), slot: -1}, holdings: map[string]*holding{},
		running: newRunning(), drains: drains{changeAt: state.Never}, headroom: headroom{giveUpAt: state.Never, recheckAt: state.Never},
	}
}

// after adds a time limit to a time. Either may be state.Never.
func after(at, timeLimit int64) int64 { return at + min(timeLimit, state.Never-at) }

// freeAt returns what will be free and unreserved at a time, going by the time limits.
func (n *node) freeAt(at int64) resource.Vector {
	free := n.free
	for _, h := range n.holdings {
		if h.endsAt > at {
			break
		}
		free = free.Plus(h.size)
	}
	for _, b := range n.bookings {
		if b.from <= at && at < b.until {
			free = free.Minus(b.size)
		}
	}
	return free
}

// throughout narrows the room that there is at one time to what stays until another. Only a reservation's start takes any.
func (n *node) throughout(room resource.Vector, from, until int64) resource.Vector {
	for _, b := range n.bookings {
		if b.from == state.Never {
			room = room.Minus(b.size)
		} else if from <= b.from && b.from < until {
			room = room.Min(n.freeAt(b.from))
		}
	}
	return room
}

// fits reports whether a demand can start now and delay no reservation.
func (t *timeline) fits(d demand) bool {
	return t.poolHolds(d, t.pool.free, t.now) && t.pack(d.parts, t.usableFor(d), t.index.in(anyRoom)) != nil
}

func (t *timeline) poolHolds(d demand, free resource.Vector, from int64) bool {
	pooled := pooledBy(d.parts)
	return pooled.IsZero() || t.pool.throughout(free, from, after(from, d.duration)).Holds(pooled)
}

func (t *timeline) usableFor(d demand) room {
	if len(t.reservations)+len(t.drains.all) == 0 {
		return whenNow
	}
	return func(n *node) resource.Vector { return n.usable(n.free, t.now, d) }
}

// usable narrows the room that there is at one time to what a demand may take then.
func (n *node) usable(room resource.Vector, at int64, d demand) resource.Vector {
	if n.closedDuring(at, after(at, d.limit)) {
		return resource.Nothing
	}
	return n.throughout(room, at, after(at, d.duration))
}

// fit returns a seat for each of a demand's allocations if it fits, or else nil.
func (t *timeline) fit(d demand) []seat {
	if !t.poolHolds(d, t.pool.free, t.now) {
		return nil
	}
	usable := t.usableFor(d)
	if len(t.refusals.byNode) > 0 {
		if chosen := t.packTidily(d.parts, func(n *node) resource.Vector { return t.refusals.spare(n, usable(n)) }); chosen != nil {
			return chosen
		}
	}
	return t.packTidily(d.parts, usable)
}

// packTidily takes the first node that fits, which packs the early nodes and keeps the late ones whole for
// large jobs. But work that needs no device first tries to strand none, and all work to break into no whole node that has some.
func (t *timeline) packTidily(parts []broker.Part, usable room) []seat {
	if len(t.index.trees) > 1 {
		first := plainRoom
		if slices.ContainsFunc(parts, func(part broker.Part) bool { return !part.Size.Others().IsZero() }) {
			first = brokenRoom
		}
		for which := first; which < tiers; which++ {
			if chosen := t.pack(parts, func(n *node) resource.Vector { return usable(n).Min(n.roomIn(which, n.free)) }, t.index.in(which)); chosen != nil {
				return chosen
			}
		}
	}
	return t.pack(parts, usable, t.index.in(anyRoom))
}
