package scheduler

import (
	"fmt"
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// Explanation says why a job is not running, and when it will be.
type Explanation struct {
	Standing
	// Latest goes by time limits, and Likely by expected run times.
	Latest, Likely Estimate
}

// Explain describes a job, or returns nil if it does not wait. The view tells it what runs.
func (s *Snapshot) Explain(view *state.View, job *state.Job) *Explanation {
	target, position := s.locate(job)
	if position == 0 {
		return nil
	}
	e := &Explanation{Standing: s.standing(target, position)}
	limited := (e.Cause == broker.TenantLimit || e.Cause == broker.Quota || e.Cause == broker.ParentLimit) && !s.Queue.Paused && s.Outage == ""
	if inLine := slices.Contains([]broker.Cause{Room, JobsAhead, Drain, Preemption}, e.Cause) && s.head != nil; !inLine && !limited {
		none := Estimate{state.Never, "it is not in the running until that changes"}
		e.Latest, e.Likely = none, none
		return e
	}
	if e.Cause == Preemption {
		e.Latest = Estimate{s.head.startsAt, "if its victims use all of their grace"}
		e.Likely = e.Latest
		return e
	}
	f := s.forecast(view, false)
	if d := s.demandIn(f, target); e.Cause == JobsAhead && s.backfills() && f.fits(d) {
		if f.crowds(target, s.head.place) || !f.fitsAround(d, s.demandIn(f, s.head.place)) {
			e.Cause = Reserved
			e.Reason = fmt.Sprintf("it would fit now, but could delay job %q, for which the room is reserved", s.head.place.ID())
		}
	}
	if d := s.demandIn(f, target); e.Cause == JobsAhead && s.backfills() {
		if why := f.keptOutByDrain(d); why != "" {
			e.Cause, e.Reason = Drain, why
		}
	}
	if parts, _ := target.Demand(); e.Cause != Room {
		e.Reason += describeAvoided(f.avoided(target.Serial(), parts), s.At)
	}
	e.Latest, e.Likely = tooFar, tooFar
	if turns, ok := s.turns(target); ok {
		e.Latest = s.estimate(f, turns)
		// Jobs that end early can pack worse, and then the pessimist knows better.
		if e.Likely = s.estimate(s.forecast(view, true), turns); e.Likely.StartsAt > e.Latest.StartsAt {
			e.Likely = e.Latest
		}
	}
	return e
}

func (s *Snapshot) backfills() bool { return s.Queue.Config.Backfill != state.QueueConfig_OFF }
