package scheduler

import (
	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// backfill finds a job that can start now and is not expected to delay the blocked head.
func (s *Scheduler) backfill(head broker.Candidate) (decision, bool) {
	config := s.queue.Config
	if config.Backfill == state.QueueConfig_OFF {
		return decision{}, false
	}
	defer s.timeline.cancelReservations()
	var reserved *reservation
	var trusted trust
	fits := func(parts []broker.Part, timeLimit, expected int64) bool {
		if reserved == nil {
			// So that a full cluster never pays for a reservation.
			if !s.timeline.fits(demand{parts, timeLimit}) {
				return false
			}
			trusted = s.trustFor(head)
			reserved = s.timeline.reserve(s.demandOf(head), trusted.guessing)
		}
		return s.timeline.fits(demand{parts, trusted.duration(timeLimit, expected, reserved)})
	}
	// A head that is crowded out is head no more, and loses its reservation however short the job.
	search := broker.Search{Fits: fits, Spared: head, ShortestFirst: config.Backfill != state.QueueConfig_PRIORITY}
	for candidate := range s.broker.Fitting(search) {
		// The job may be avoiding the only nodes on which its shape fits.
		seats := s.timeline.fit(demand{s.demandOf(candidate).parts, trusted.duration(candidate.Shape.TimeLimit, candidate.Expected, reserved)})
		if seats == nil || candidate.Job == head.Job {
			continue
		}
		if !s.withinDepth(candidate, head, search.ShortestFirst) {
			break
		}
		return decision{candidate, state.Choice_BACKFILL, seats}, true
	}
	return decision{}, false
}

// withinDepth reports whether backfill may look as far as a candidate. Those before it count though they do not fit.
func (s *Scheduler) withinDepth(candidate, head broker.Candidate, shortestFirst bool) bool {
	left := s.queue.Config.BackfillDepth
	if left == 0 {
		return true
	}
	all := broker.Search{Fits: func([]broker.Part, int64, int64) bool { return true }, ShortestFirst: shortestFirst}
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
