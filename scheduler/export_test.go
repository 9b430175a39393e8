package scheduler

import "github.com/usher/usher/state"

// Head returns the job that is next, or nil.
func (s *Scheduler) Head(now int64) *state.Job {
	s.settle(now)
	if head, ok := s.peekHead(); ok {
		return head.Job()
	}
	return nil
}
