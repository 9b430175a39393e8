package scheduler

import (
	"cmp"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// DelayedBy returns a reservation that would start later if a job's live allocations took the time limits of a spec, or nil.
// Without this, a job could backfill on a short limit and then stay.
func (s *Snapshot) DelayedBy(view *state.View, job *state.Job, spec *state.Spec) *Reservation {
	longer := map[string]int64{}
	changed, limits := view.LimitChanges(job, spec)
	for i, allocation := range changed {
		if limits[i] > cmp.Or(allocation.TimeLimitMs, state.Never) {
			longer[allocation.Id] = limits[i]
		}
	}
	for _, r := range s.Reservations() {
		if len(longer) > 0 && s.lacksRoom(view, r, longer) {
			return &r
		}
	}
	return nil
}

// lacksRoom reports whether allocations that get longer limits would still hold what a reservation needs when its time comes.
// One whose time is unknown needs all that comes free on its nodes.
func (s *Snapshot) lacksRoom(view *state.View, r Reservation, longer map[string]int64) bool {
	const pools = "" // No node has this ID.
	held, heldLonger := map[string]resource.Vector{}, map[string]resource.Vector{}
	for a := range view.LiveAllocations(s.Queue.Config.Name) {
		var into map[string]resource.Vector
		switch limit, extended := longer[a.Id]; {
		case after(a.Since(), cmp.Or(a.TimeLimitMs, state.Never)) > r.StartsAt:
			into = held
		case extended && (r.StartsAt == state.Never || after(a.Since(), limit) > r.StartsAt):
			into = heldLonger
		default:
			continue
		}
		into[a.NodeId], into[pools] = into[a.NodeId].Plus(a.Size()), into[pools].Plus(state.VectorOf(a.Pooled))
	}
	lacks := func(where string, total, needed resource.Vector) bool {
		if r.StartsAt == state.Never {
			return !heldLonger[where].Min(needed).IsZero()
		}
		return !heldLonger[where].IsZero() && !total.Minus(held[where]).Minus(heldLonger[where]).Max(resource.Vector{}).Holds(needed)
	}
	for node, needed := range r.Nodes {
		if lacks(node.ID, node.Available, needed) {
			return true
		}
	}
	return lacks(pools, state.VectorOf(s.Queue.Config.Pools), r.Pooled)
}

// DrainOverrun returns a drain into which a job's live allocations would newly run if they took the time limits of a spec, or nil.
func DrainOverrun(view *state.View, job *state.Job, spec *state.Spec) *state.Drain {
	changed, limits := view.LimitChanges(job, spec)
	for i, a := range changed {
		from, until := after(a.Since(), cmp.Or(a.TimeLimitMs, state.Never)), after(a.Since(), limits[i])
		for _, drain := range view.Queue(a.Queue).Drains {
			if drain.Covers(a.NodeId, a.NodeName) && max(from, drain.FromAt) < min(until, drain.Until()) {
				return drain
			}
		}
	}
	return nil
}

// DelayedNominee returns another job's nominee that counts on one of a job's live allocations to reach its time limit, if a spec
// would lengthen that, or else nil. Its victims would have been evicted for nothing.
func DelayedNominee(view *state.View, job *state.Job, spec *state.Spec) *state.Allocation {
	changed, limits := view.LimitChanges(job, spec)
	for nominee := range view.LiveAllocations(job.Spec.Queue) {
		if nominee.Nomination == nil || nominee.JobSerial == job.Serial {
			continue
		}
		for i, a := range changed {
			shares := a.NodeId == nominee.NodeId || a.Pooled != nil && nominee.Pooled != nil
			if due := nominee.Nomination.DueAt; shares && a.TimeLimitMs != 0 && after(a.Since(), a.TimeLimitMs) <= due && after(a.Since(), limits[i]) > due {
				return nominee
			}
		}
	}
	return nil
}
