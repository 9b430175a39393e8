package scheduler

import (
	"fmt"
	"iter"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// An estimate gives up after this many placements, and stops looking for
// chances to backfill after visiting this many nodes.
const (
	estimatePlacements = 100_000
	estimateNodeVisits = 5_000_000
)

// Explanation says why a job is not running, and when it will be.
type Explanation struct {
	Standing
	// StartsAt is the estimated start, in queue time, or state.Never if there is none.
	StartsAt int64
	// Basis says what the estimate assumes, or why there is none.
	Basis string
}

// Explain describes a job, or returns nil if it does not wait. The view tells it what runs.
func (s *Snapshot) Explain(view *state.View, job *state.Job) *Explanation {
	target, position := s.locate(job)
	if position == 0 {
		return nil
	}
	e := &Explanation{Standing: s.standing(target, position), StartsAt: state.Never}
	if e.Cause != Room && e.Cause != JobsAhead || s.head == nil {
		e.Basis = "it is not in the running until that changes"
		return e
	}
	f := s.forecast(view)
	if d := f.demandOf(target); e.Cause == JobsAhead && s.backfills() && f.fit(d) != nil {
		if s.order.Crowds(target, s.head.place) || !f.fitsAround(d, f.demandOf(s.head.place)) {
			e.Cause = Reserved
			e.Reason = fmt.Sprintf("it would fit now, but could delay job %q, for which the room is reserved", s.head.place.Job().Id)
		}
	}
	if parts, _ := target.Demand(); e.Cause != Room {
		e.Reason += describeAvoided(f.avoided(target.Job(), parts), s.At)
	}
	e.StartsAt, e.Basis = s.estimate(f, target, position)
	return e
}

func (s *Snapshot) backfills() bool { return s.Queue.Config.Backfill != state.QueueConfig_OFF }

func (t *timeline) demandOf(place broker.Place) demand {
	parts, timeLimit := place.Demand()
	return demand{t.partsFor(place.Job(), parts), timeLimit}
}

// fitsAround reports whether a demand could start now as backfill behind a head.
func (t *timeline) fitsAround(d, head demand) bool {
	defer t.cancelReservations()
	t.reserve(head)
	return t.fit(d) != nil
}

// turns yields the jobs that start before a target, and then that one. The head
// goes first, wherever it is ranked. It ends there if too many are ahead.
func (s *Snapshot) turns(target broker.Place, position int) iter.Seq[broker.Place] {
	return func(yield func(broker.Place) bool) {
		if !yield(s.head.place) || position-1 > estimatePlacements {
			return
		}
		for _, next := range append(s.ahead(target, position), target) {
			if next.Job() != s.head.place.Job() && !yield(next) {
				return
			}
		}
	}
}

// estimate puts the jobs ahead on the timeline, in order, until the target finds a place there.
func (s *Snapshot) estimate(f *forecast, target broker.Place, position int) (int64, string) {
	const (
		inOrder    = "if the order holds and every job runs to its time limit"
		backfilled = "as backfill, if no other job takes the gap and every job runs to its time limit"
		unknown    = "it depends on jobs that have no time limit, or on room that others hold"
	)
	tooFar := fmt.Sprintf("more than %d allocations are ahead of it", estimatePlacements)
	wanted, placements, nodeVisits := f.demandOf(target), 0, 0
	for next := range s.turns(target, position) {
		d, mayPass := f.demandOf(next), s.backfills() && next.Job() != target.Job() && !s.order.Crowds(target, next)
		for range next.Placements() {
			nodes := f.fit(d)
			for ; nodes == nil; nodes = f.fit(d) {
				if mayPass && nodeVisits < estimateNodeVisits && f.fit(wanted) != nil {
					if nodeVisits += len(f.index.nodes); f.fitsAround(wanted, d) {
						return f.now, backfilled
					}
				}
				if !f.advance() {
					return state.Never, unknown
				}
			}
			if next.Job() == target.Job() {
				return f.now, inOrder
			}
			f.start(d, nodes)
			if placements += len(nodes); placements > estimatePlacements {
				return state.Never, tooFar
			}
		}
	}
	return state.Never, tooFar
}
