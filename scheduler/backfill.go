package scheduler

import (
	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// backfill finds a job that can start now without delaying the blocked head.
func (s *Scheduler) backfill(head broker.Candidate) (decision, bool) {
	config := s.queue.Config
	if config.Backfill == state.QueueConfig_OFF {
		return decision{}, false
	}
	defer s.timeline.cancelReservations()
	fit := func(d demand) []*node {
		nodes := s.timeline.fit(d)
		// So that a full cluster never pays for a reservation.
		if nodes != nil && len(s.timeline.reservations) == 0 {
			s.timeline.reserve(s.demandOf(head))
			nodes = s.timeline.fit(d)
		}
		return nodes
	}
	// A head that is crowded out is head no more, and loses its reservation however short the job.
	search := broker.Search{Spared: head, ShortestFirst: config.Backfill != state.QueueConfig_PRIORITY}
	search.Fits = func(parts []broker.Part, timeLimit int64) bool { return fit(demand{parts, timeLimit}) != nil }
	for candidate := range s.broker.Fitting(search) {
		// The job may be avoiding the only nodes on which its shape fits.
		nodes := fit(s.demandOf(candidate))
		if nodes == nil || candidate.Job == head.Job {
			continue
		}
		if !s.withinDepth(candidate, head, search.ShortestFirst) {
			break
		}
		return decision{candidate, state.Choice_BACKFILL, nodes}, true
	}
	return decision{}, false
}

// withinDepth reports whether backfill may look as far as a candidate. Those before it count though they do not fit.
func (s *Scheduler) withinDepth(candidate, head broker.Candidate, shortestFirst bool) bool {
	left := s.queue.Config.BackfillDepth
	if left == 0 {
		return true
	}
	all := broker.Search{Fits: func([]broker.Part, int64) bool { return true }, ShortestFirst: shortestFirst}
	for next := range s.broker.Fitting(all) {
		if next.Job != head.Job {
			left--
		}
		if next.Job == candidate.Job || left == 0 {
			return next.Job == candidate.Job
		}
	}
	return false
}
