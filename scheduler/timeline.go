package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// timeline says how much room each node has, and when: live allocations give theirs back at
// their time limits or, with none, when expected to. Reservations take some. Fitting, backfill and estimates all ask it.
type timeline struct {
	now      int64
	rounding Rounding
	nodes    map[string]*node
	// index has the nodes that take work.
	index        nodeIndex
	holdings     map[string]*holding
	reservations []*reservation
	// No guess runs out before nextOutlived.
	nextOutlived int64
	matcher      matcher
	refusals     refusals
}

// demand is what one placement needs, and for how long. duration may be state.Never.
type demand struct {
	parts    []broker.Part
	duration int64
}

// holding is a live allocation.
type holding struct {
	node *node
	size resource.Vector
	// endsAt is when its time limit runs out, or state.Never. If guess is set, it is when that allocation is expected to end.
	endsAt int64
	guess  *state.Allocation
}

// booking is a reservation's part of one node. One from state.Never closes the node, since it may start at any time.
type booking struct {
	from, until int64
	size        resource.Vector
}

func newTimeline(now int64) *timeline {
	return &timeline{now: now, nodes: map[string]*node{}, holdings: map[string]*holding{}}
}

// after adds a time limit to a time. Either may be state.Never.
func after(at, timeLimit int64) int64 { return at + min(timeLimit, state.Never-at) }

func (n *node) free() resource.Vector { return n.Available.Minus(n.used) }

// freeAt returns what will be free and unreserved at a time, going by the time limits.
func (n *node) freeAt(at int64) resource.Vector {
	free := n.free()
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
			return resource.Nothing
		} else if from <= b.from && b.from < until {
			room = room.Min(n.freeAt(b.from))
		}
	}
	return room
}

// fit returns a node for each of a demand's allocations if it can start now and delay no reservation, or else nil.
// Taking the first node that fits packs the early nodes, and keeps the late ones whole for large jobs.
func (t *timeline) fit(d demand) []*node {
	usable, indexed := room((*node).free), candidates{t.index.nodes, &t.index}
	if len(t.reservations) > 0 {
		until := after(t.now, d.duration)
		usable = func(n *node) resource.Vector { return n.throughout(n.free(), t.now, until) }
	}
	if len(t.refusals.byNode) > 0 {
		sparing := func(n *node) resource.Vector { return t.refusals.spare(n, usable(n)) }
		if chosen := t.pack(d.parts, sparing, indexed); chosen != nil {
			return chosen
		}
	}
	return t.pack(d.parts, usable, indexed)
}

// members yields the node and size of each allocation of the parts.
func (t *timeline) members(parts []broker.Part, nodes []*node) iter.Seq2[*node, resource.Vector] {
	return func(yield func(*node, resource.Vector) bool) {
		rest := nodes
		for _, part := range parts {
			count := min(int(part.Count), len(rest))
			for _, n := range rest[:count] {
				if !yield(n, t.sizeOf(part)) {
					return
				}
			}
			rest = rest[count:]
		}
	}
}

// observe takes in the latest row of an allocation.
func (t *timeline) observe(allocation *state.Allocation) {
	t.release(allocation.Id)
	if !allocation.Live() {
		return
	}
	h := &holding{node: t.node(allocation.NodeId), size: allocation.Size(), endsAt: after(allocation.Since(), cmp.Or(allocation.TimeLimitMs, state.Never))}
	if allocation.TimeLimitMs == 0 && allocation.ExpectedMs != 0 {
		h.guess, h.endsAt = allocation, after(allocation.Since(), allocation.ExpectedRun(t.now))
		t.nextOutlived = min(t.nextOutlived, h.endsAt)
	}
	t.holdings[allocation.Id] = h
	t.hold(h)
}

// extendGuesses gives a later end to the allocations that have outlived theirs.
func (t *timeline) extendGuesses() {
	if t.now < t.nextOutlived {
		return
	}
	t.nextOutlived = state.Never
	var outlived []*state.Allocation
	for _, n := range t.nodes {
		for _, h := range n.holdings {
			if h.endsAt > t.now {
				t.nextOutlived = min(t.nextOutlived, h.endsAt)
				break
			} else if h.guess != nil {
				outlived = append(outlived, h.guess)
			}
		}
	}
	for _, allocation := range outlived {
		t.observe(allocation)
	}
}

func (t *timeline) release(id string) {
	if h := t.holdings[id]; h != nil {
		delete(t.holdings, id)
		t.drop(h)
	}
}

func byEnd(h *holding, endsAt int64) int { return cmp.Compare(h.endsAt, endsAt) }

func (t *timeline) hold(h *holding) {
	n := h.node
	if h.endsAt == state.Never {
		n.endless++
	} else {
		// After its equals, which for a new allocation is mostly at the end.
		at, _ := slices.BinarySearchFunc(n.holdings, h.endsAt+1, byEnd)
		n.holdings = slices.Insert(n.holdings, at, h)
	}
	n.used = n.used.Plus(h.size)
	t.index.refresh(n)
}

func (t *timeline) drop(h *holding) {
	n := h.node
	if h.endsAt == state.Never {
		n.endless--
	} else {
		at, _ := slices.BinarySearchFunc(n.holdings, h.endsAt, byEnd)
		n.holdings = without(n.holdings, at+slices.Index(n.holdings[at:], h))
	}
	n.used = n.used.Minus(h.size)
	t.index.refresh(n)
	t.dropIfEmpty(n)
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
