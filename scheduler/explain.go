package scheduler

import (
	"container/heap"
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
	if parts, _ := f.demand(target); e.Cause == JobsAhead && s.Queue.Config.Backfill != state.QueueConfig_OFF && f.fit(parts, anywhere) != nil {
		if headParts, _ := f.demand(s.head.place); s.order.Crowds(target, s.head.place) || !f.canBackfill(target, headParts) {
			e.Cause = Reservation
			e.Reason = fmt.Sprintf("it would fit now, but could delay job %q, for which the room is reserved", s.head.place.Job().Id)
		}
	}
	if parts, _ := target.Demand(); e.Cause != Room {
		e.Reason += describeAvoided(f.avoided(target.Job(), parts), s.At)
	}
	e.StartsAt, e.Basis = f.estimate(s, target, position)
	return e
}

// forecast plays the queue forward on a copy of the cluster.
type forecast struct {
	*cluster
	now        int64
	ending     endings
	placements int
	nodeVisits int
}

func (s *Snapshot) forecast(view *state.View) *forecast {
	f := &forecast{cluster: newCluster(), now: s.At}
	f.refusals = s.refusals
	capacity := Capacity{Rounding: &s.rounding}
	for _, n := range s.nodes {
		capacity.Nodes = append(capacity.Nodes, *n.Node)
	}
	f.update(capacity)
	for allocation := range view.LiveAllocations(s.Queue.Config.Name) {
		f.observe(allocation)
	}
	for _, h := range f.holdings {
		heap.Push(&f.ending, h)
	}
	return f
}

func (f *forecast) demand(place broker.Place) (parts []broker.Part, timeLimit int64) {
	parts, timeLimit = place.Demand()
	return f.partsFor(place.Job(), parts), timeLimit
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

func (f *forecast) estimate(s *Snapshot, target broker.Place, position int) (int64, string) {
	const (
		inOrder    = "if the order holds and every job runs to its time limit"
		backfilled = "as backfill, if no other job takes the gap and every job runs to its time limit"
		unknown    = "it depends on jobs that have no time limit, or on room that others hold"
	)
	tooFar := fmt.Sprintf("more than %d allocations are ahead of it", estimatePlacements)
	backfills := s.Queue.Config.Backfill != state.QueueConfig_OFF
	for next := range s.turns(target, position) {
		parts, timeLimit := f.demand(next)
		mayPass := backfills && next.Job() != target.Job() && !s.order.Crowds(target, next)
		for range next.Placements() {
			nodes := f.fit(parts, anywhere)
			for ; nodes == nil; nodes = f.fit(parts, anywhere) {
				if mayPass && f.nodeVisits < estimateNodeVisits && f.canBackfill(target, parts) {
					return f.now, backfilled
				}
				if !f.endNext() {
					return state.Never, unknown
				}
			}
			if next.Job() == target.Job() {
				return f.now, inOrder
			}
			if f.start(parts, timeLimit, nodes); f.placements > estimatePlacements {
				return state.Never, tooFar
			}
		}
	}
	return state.Never, tooFar
}

func (f *forecast) canBackfill(job broker.Place, head []broker.Part) bool {
	parts, timeLimit := f.demand(job)
	if f.fit(parts, anywhere) == nil {
		return false
	}
	f.nodeVisits += f.size
	return f.fit(parts, f.reserve(head, f.now).roomFor(timeLimit)) != nil
}

func (f *forecast) start(parts []broker.Part, timeLimit int64, nodes []*node) {
	for n, size := range f.members(parts, nodes) {
		h := &holding{node: n, size: size, endsAt: state.Never}
		if timeLimit != state.Never {
			h.endsAt = f.now + timeLimit
		}
		f.hold(h)
		heap.Push(&f.ending, h)
		f.placements++
	}
}

// endNext moves time on to the next end that is known, if there is one.
func (f *forecast) endNext() bool {
	if len(f.ending) == 0 || f.ending[0].endsAt == state.Never {
		return false
	}
	f.now = max(f.now, f.ending[0].endsAt)
	for len(f.ending) > 0 && f.ending[0].endsAt <= f.now {
		f.drop(heap.Pop(&f.ending).(*holding))
	}
	return true
}

// endings is a heap of holdings, soonest end first.
type endings []*holding

func (e endings) Len() int           { return len(e) }
func (e endings) Less(i, j int) bool { return e[i].endsAt < e[j].endsAt }
func (e endings) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *endings) Push(item any)     { *e = append(*e, item.(*holding)) }

func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
