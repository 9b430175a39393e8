package scheduler

import (
	"cmp"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// usualPatience stands in for overdue_after where that is off.
const usualPatience = 24 * 3600 * 1000

// guessingPatience is in multiples of overdue_after. Where running jobs have no limits,
// the only alternative to guessing is to drain the nodes, so that is put off.
const guessingPatience = 7

// trust says how far backfill may go by expected run times, which may be wrong, in front of one head.
type trust struct {
	// slack is the time until the head is overdue. It is 0 once any job is.
	slack int64
	// guessing says that the head's reservation may be timed by jobs that have no limit.
	guessing bool
}

func (s *Scheduler) trustFor(head broker.Candidate) trust {
	patience := cmp.Or(s.queue.Config.OverdueAfterMs, usualPatience)
	waited := head.Waited()
	if overdue, ok := s.overdue(); ok { // Its turn comes after the head's.
		waited = overdue.Waited()
	}
	return trust{slack: max(0, patience-waited), guessing: waited/guessingPatience < patience}
}

// duration returns how long a job is taken to last in front of a reservation.
func (t trust) duration(timeLimit, expected int64, in *reservation) int64 {
	// With a limit, even a wrong guess is over before the head is overdue.
	if timeLimit <= t.slack || timeLimit == state.Never && (t.slack > 0 || in.guessed) {
		return expected
	}
	return timeLimit
}
