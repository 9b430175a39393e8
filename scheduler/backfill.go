package scheduler

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// backfill finds a job that can start now without delaying the blocked head.
func (s *Scheduler) backfill(head broker.Candidate) (decision, bool) {
	config := s.queue.Config
	if config.Backfill == state.QueueConfig_OFF {
		return decision{}, false
	}
	reserved, shapes := s.backfillable(head)
	if len(shapes) == 0 {
		return decision{}, false
	}
	tried := int32(0)
	for candidate := range s.backfillOrder(shapes, head) {
		if candidate.Job == head.Job {
			continue
		}
		// A head that is crowded out is head no more, and loses its reservation however short the job.
		nodes := s.cluster.fit(s.partsOf(candidate), reserved.roomFor(candidate.Shape.TimeLimit))
		if nodes != nil && !candidate.Crowds(head) {
			return decision{candidate, state.Choice_BACKFILL, nodes}, true
		}
		if tried++; tried == config.BackfillDepth {
			break
		}
	}
	return decision{}, false
}

// backfillable returns the head's reservation and the shapes that fit around it.
// Its cost follows the number of footprints, not of jobs.
func (s *Scheduler) backfillable(head broker.Candidate) (reserved *reservation, shapes []*broker.Shape) {
	for footprint := range s.broker.Footprints {
		if s.cluster.fit(footprint.Parts, anywhere) == nil {
			continue
		}
		// Only now, so that a full cluster never pays for a reservation.
		if reserved == nil {
			reserved = s.cluster.reserve(s.partsOf(head), s.broker.Now())
		}
		fitting := footprint.Shapes()
		if s.cluster.fit(footprint.Parts, reserved.roomFor(state.Never)) == nil {
			fitting = fitting[:sort.Search(len(fitting), func(i int) bool { return !reserved.outlasts(fitting[i].TimeLimit) })]
		}
		shapes = append(shapes, fitting...)
	}
	return reserved, shapes
}

// backfillOrder yields the candidates to try. With no bound on the depth, those
// that are known not to fit are left out; with one, they count towards it.
func (s *Scheduler) backfillOrder(shapes []*broker.Shape, head broker.Candidate) iter.Seq[broker.Candidate] {
	config := s.queue.Config
	bounded := config.BackfillDepth > 0
	if config.Backfill == state.QueueConfig_PRIORITY {
		if bounded {
			return s.broker.Ranked()
		}
		return s.broker.RankedAmong(shapes, head)
	}
	spared := head
	if bounded {
		shapes, spared = nil, broker.Candidate{}
		for footprint := range s.broker.Footprints {
			shapes = append(shapes, footprint.Shapes()...)
		}
	}
	slices.SortFunc(shapes, func(a, b *broker.Shape) int { return cmp.Compare(a.TimeLimit, b.TimeLimit) })
	return func(yield func(broker.Candidate) bool) {
		for rest := shapes; len(rest) > 0; {
			tied := sort.Search(len(rest), func(i int) bool { return rest[i].TimeLimit > rest[0].TimeLimit })
			for candidate := range s.broker.RankedAmong(rest[:tied], spared) {
				if !yield(candidate) {
					return
				}
			}
			rest = rest[tied:]
		}
	}
}
