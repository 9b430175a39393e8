package scheduler

import (
	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// backfill finds a job that can start now and is not expected to delay the blocked head.
func (s *Scheduler) backfill(blocked decision) (decision, bool) {
	config, head := s.queue.Config, blocked.Candidate
	if config.Backfill == state.QueueConfig_OFF {
		return decision{}, false
	}
	defer s.timeline.cancelReservations()
	var reserved *reservation
	var trusted trust
	fits := func(parts []broker.Part, timeLimit, expected int64) bool {
		if reserved == nil {
			// So that a full cluster never pays for a reservation.
			if !s.timeline.fits(demand{parts, timeLimit, timeLimit}) {
				return false
			}
			reserved, trusted = s.reserveFor(blocked)
		}
		return s.timeline.fits(demand{parts, trusted.duration(timeLimit, expected, reserved), timeLimit})
	}
	// A head that is crowded out is head no more, and loses its reservation however short the job.
	search := broker.Search{Fits: fits, Spared: head, ShortestFirst: config.Backfill != state.QueueConfig_PRIORITY}
	for candidate := range s.broker.Fitting(search) {
		// The job may be avoiding the only nodes on which its shape fits.
		seats := s.timeline.fit(demand{s.demandOf(candidate).parts, trusted.duration(candidate.Shape.TimeLimit, candidate.Expected, reserved), candidate.Shape.TimeLimit})
		if seats == nil || candidate.Serial == head.Serial {
			continue
		}
		if !s.withinDepth(candidate, head, search.ShortestFirst) {
			break
		}
		return decision{Candidate: candidate, route: state.Choice_BACKFILL, seats: seats}, true
	}
	return decision{}, false
}

// reserveFor books room for a head that does not fit. No guess may delay one that is urgent.
func (s *Scheduler) reserveFor(head decision) (_ *reservation, trusted trust) {
	if p := head.preemption; p != nil && !p.needless {
		return s.timeline.keepFor(p, s.demandOf(head.Candidate)), trusted
	}
	if head.route == state.Choice_HEAD || head.route == state.Choice_OVERDUE {
		trusted = s.trustFor(head.Candidate)
	}
	return s.timeline.reserve(s.demandOf(head.Candidate), trusted.guessing), trusted
}

// withinDepth reports whether backfill may look as far as a candidate. Those before it count though they do not fit.
func (s *Scheduler) withinDepth(candidate, head broker.Candidate, shortestFirst bool) bool {
	left := s.queue.Config.BackfillDepth
	if left == 0 {
		return true
	}
	all := broker.Search{Fits: func([]broker.Part, int64, int64) bool { return true }, ShortestFirst: shortestFirst}
	for next := range s.broker.Fitting(all) {
		if next.Serial != head.Serial {
			left--
		}
		if next.Serial == candidate.Serial || left == 0 {
			return next.Serial == candidate.Serial
		}
	}
	return false
}
