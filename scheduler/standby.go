package scheduler

import "slices"

// A scheduler may follow the state and have its questions answered without ever planning. It
// then stands by: for the day that its server leads, or that the config which it was built on is applied.

// StandBy does the work that the first plan would otherwise begin with.
func (s *Scheduler) StandBy(now int64) {
	s.settle(now)
	s.broker.Best()
}

// TakeOver ends the standing by of a follower, and takes up the turns where the last leader's plans left them.
func (s *Scheduler) TakeOver() {
	s.recorded = s.queue.Turns
	s.keptHead, s.owed = s.recorded.GetKeptHead(), slices.Clone(s.recorded.GetOwed())
}

// Inherit fills in the curves that the weights have failed to give from a snapshot under an earlier config.
func (s *Scheduler) Inherit(earlier *Snapshot) { s.broker.Inherit(earlier.order) }

// Adopt takes the order of a scheduler that has stood by under another config, at no cost for each job. Both must have
// observed the same commits, the other without their Queues, and the next must be the one that applies that config.
func (s *Scheduler) Adopt(successor *Scheduler) {
	successor.broker.Advance(s.broker.Now())
	s.broker, successor.broker = successor.broker, nil
	s.broker.SetFeasibility(s.timeline.check)
	s.recheckFeasibility()
}
