package scheduler

import (
	"container/heap"
	"fmt"
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// An estimate gives up after this many placements, and stops looking for
// chances to backfill after visiting this many nodes.
const (
	estimatePlacements = 100_000
	estimateNodeVisits = 5_000_000
)

// Estimate is a time at which a job will start.
type Estimate struct {
	// StartsAt is in queue time, or state.Never if there is no estimate.
	StartsAt int64
	// Basis says what it assumes, or why there is none.
	Basis string
}

var tooFar = Estimate{state.Never, fmt.Sprintf("more than %d allocations are ahead of it", estimatePlacements)}

// turns returns the jobs that may start before a target, and then that one. The head goes first, wherever it is ranked.
func (s *Snapshot) turns(target broker.Place) (turns []broker.Place, ok bool) {
	if s.head != nil && s.head.place.Serial() == target.Serial() {
		return []broker.Place{target}, true
	}
	if turns, ok = s.order.Ahead(target, estimatePlacements); ok && s.head != nil {
		turns = slices.DeleteFunc(turns, func(p broker.Place) bool { return p.Serial() == s.head.place.Serial() })
		turns = slices.Insert(turns, 0, s.head.place)
	}
	return append(turns, target), ok
}

// estimate puts the turns on the timeline, in order, until the last finds a place there.
// One that a max_running or a quota holds back is passed over until that has room, as in a decision.
func (s *Snapshot) estimate(f *forecast, turns []broker.Place) Estimate {
	runs, unknown := "every job runs to its time limit", "it depends on jobs that have no time limit, or on room that others hold"
	if f.likely {
		runs, unknown = "every job runs as long as expected", "it depends on jobs whose run time is unknown, or on room that others hold"
	}
	left := make([]int32, len(turns))
	f.ready = make(turnHeap, len(turns))
	for i, place := range turns {
		left[i], f.ready[i] = place.Placements(), i
	}
	target := turns[len(turns)-1]
	wanted, steps, nodeVisits := s.demandIn(f, target), 0, 0
	mayPass := func(head broker.Place, d demand) bool {
		if !s.backfills() || nodeVisits >= estimateNodeVisits || f.binding(target) != nil || f.crowds(target, head) || !f.fits(wanted) {
			return false
		}
		nodeVisits += len(f.index.nodes)
		return f.fitsAround(wanted, d)
	}
	for steps <= estimatePlacements {
		if len(f.ready) == 0 {
			if !f.advance() {
				return Estimate{state.Never, unknown}
			}
			continue
		}
		turn := f.ready[0]
		next := turns[turn]
		if f.park(turn, next) {
			steps++
			continue
		}
		d := s.demandIn(f, next)
		switch seats := f.fit(d); {
		case seats != nil && next.Serial() == target.Serial():
			return Estimate{f.now, "if the order holds and " + runs}
		case seats != nil:
			if left[turn]--; left[turn] == 0 {
				heap.Pop(&f.ready)
			}
			f.start(f.claimantAt(next), next.Load().Pinned, d, seats)
			steps += len(seats)
		case next.Serial() != target.Serial() && mayPass(next, d):
			return Estimate{f.now, "as backfill, if no other job takes the gap and " + runs}
		case !f.advance():
			return Estimate{state.Never, unknown}
		}
	}
	return tooFar
}

func (s *Snapshot) demandIn(f *forecast, place broker.Place) demand {
	parts, limit := place.Demand()
	duration := limit
	if f.likely {
		duration = s.order.Expected(place)
	}
	return demand{f.partsFor(place.Serial(), parts), duration, limit}
}

// fitsAround reports whether a demand could start now as backfill behind a head.
func (t *timeline) fitsAround(d, head demand) bool {
	defer t.cancelReservations()
	t.reserve(head, false)
	return t.fits(d)
}
