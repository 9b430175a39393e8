package scheduler

import (
	"cmp"
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// holding is a live allocation.
type holding struct {
	node *node
	size resource.Vector
	// endsAt is when its time limit runs out, or state.Never. If guess is set, it is when that allocation is expected to end.
	endsAt int64
	guess  *state.Allocation
	// ids names its devices, if usher chose them.
	ids    []string
	pooled *holding
	// row is its latest, and of its job until it has ended. inJob and onNode are its places in their lists. A forecast sets none of these.
	row           *state.Allocation
	of            *runningJob
	inJob, onNode int
}

// holdingOf returns what a live allocation holds until a time.
func (t *timeline) holdingOf(allocation *state.Allocation, endsAt int64, guess *state.Allocation) *holding {
	h := &holding{node: t.node(allocation.NodeId), size: resource.Vector{CPU: allocation.CpuMhz, Memory: allocation.MemoryMb}, endsAt: endsAt, guess: guess}
	for _, grant := range allocation.Devices {
		h.ids = append(h.ids, grant.Ids...)
	}
	if h.ids == nil {
		h.size = allocation.Size()
	} else {
		h.size = h.size.Plus(h.node.devicesAmong(h.ids))
	}
	return t.withPooled(h, state.VectorOf(allocation.Pooled))
}

func (t *timeline) withPooled(h *holding, pooled resource.Vector) *holding {
	if !pooled.IsZero() {
		h.pooled = &holding{node: t.pool, size: pooled, endsAt: h.endsAt, guess: h.guess}
	}
	return h
}

// observe takes in the latest row of an allocation.
func (t *timeline) observe(allocation *state.Allocation) {
	if !allocation.Live() {
		t.release(allocation.Id)
		return
	}
	var guess *state.Allocation
	endsAt := after(allocation.Since(), cmp.Or(allocation.TimeLimitMs, state.Never))
	if allocation.StopReason != "" && t.preempts || allocation.Eviction != nil {
		grace := allocation.Eviction.GetGraceMs()
		endsAt, t.longestGrace = min(endsAt, cmp.Or(allocation.Eviction.GetEvictedAt(), t.now)+grace), max(t.longestGrace, grace)
	} else if allocation.TimeLimitMs == 0 && allocation.ExpectedMs != 0 {
		guess, endsAt = allocation, after(allocation.Since(), allocation.ExpectedRun(t.now))
		t.nextOutlived = min(t.nextOutlived, endsAt)
	}
	// A later row has the same size, so only its end can move.
	if h := t.holdings[allocation.Id]; h != nil {
		for t.sort(h, allocation); h != nil; h = h.pooled {
			h.node.unschedule(h)
			h.endsAt, h.guess, h.row = endsAt, guess, allocation
			h.node.schedule(h)
		}
		return
	}
	h := t.holdingOf(allocation, endsAt, guess)
	if t.holdings[allocation.Id] = h; h.pooled != nil {
		h.pooled.row = allocation
	}
	t.enlist(h, allocation)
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
		t.discharge(h)
		t.drop(h)
	}
}

func (h *holding) holdsDevices() bool { return h.ids != nil || !h.size.Others().IsZero() }

func byEnd(h *holding, endsAt int64) int { return cmp.Compare(h.endsAt, endsAt) }

// schedule files a holding under its end.
func (n *node) schedule(h *holding) {
	if h.endsAt == state.Never {
		n.endless++
	} else {
		// After its equals, which for a new allocation is mostly at the end.
		at, _ := slices.BinarySearchFunc(n.holdings, h.endsAt+1, byEnd)
		n.holdings = slices.Insert(n.holdings, at, h)
	}
}

func (t *timeline) hold(h *holding) {
	n := h.node
	n.schedule(h)
	if h.holdsDevices() && n != t.pool {
		n.deviceHolders = append(n.deviceHolders, h)
	}
	if h.pooled != nil {
		t.hold(h.pooled)
	}
	n.free = n.free.Minus(h.size)
	t.index.refresh(n)
}

func (n *node) unschedule(h *holding) {
	if h.endsAt == state.Never {
		n.endless--
	} else {
		at, _ := slices.BinarySearchFunc(n.holdings, h.endsAt, byEnd)
		n.holdings = without(n.holdings, at+slices.Index(n.holdings[at:], h))
	}
}

func (t *timeline) drop(h *holding) {
	n := h.node
	n.unschedule(h)
	if h.holdsDevices() && n != t.pool {
		n.deviceHolders = without(n.deviceHolders, slices.Index(n.deviceHolders, h))
	}
	if h.pooled != nil {
		t.drop(h.pooled)
	}
	n.free = n.free.Plus(h.size)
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
