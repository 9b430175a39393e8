package scheduler

import (
	"cmp"
	"slices"

	"github.com/usher/usher/state"
)

// entitledDepth bounds how many jobs within their guarantees one decision tries to make room for.
const entitledDepth = 32

// noteExpedited keeps up the list of the jobs that admins have put first, in the order in which they did.
func (s *Scheduler) noteExpedited(serial uint64, job *state.Job) {
	if len(s.expedited) == 0 && job.GetExpediteIndex() == 0 {
		return
	}
	s.expedited = slices.DeleteFunc(s.expedited, func(other *state.Job) bool { return other.Serial == serial })
	if job.GetExpediteIndex() != 0 && job.Queued() && job.Spec.Queue == s.queue.Config.Name {
		s.expedited = append(s.expedited, job)
		slices.SortFunc(s.expedited, func(a, b *state.Job) int { return cmp.Compare(a.ExpediteIndex, b.ExpediteIndex) })
	}
}

func (s *Scheduler) isExpedited(serial uint64) bool {
	return slices.ContainsFunc(s.expedited, func(job *state.Job) bool { return job.Serial == serial })
}

// urgent returns the head if that is not for rank or age to decide: a job that is expedited, or within its guarantee.
// One of the latter that could not get its room even by preemption is left to its rank, or it would win every turn and never start.
func (s *Scheduler) urgent() (head decision, ok bool) {
	for _, job := range s.expedited {
		if head.Candidate, ok = s.broker.Lookup(job.Serial); ok {
			head.route = state.Choice_EXPEDITED
			break
		}
	}
	if s.queue.Config.Preemption == nil || ok && s.canStart(&head) {
		return head, ok
	}
	entitled := s.broker.Entitled()
	for _, candidate := range entitled[:min(len(entitled), entitledDepth)] {
		if d := (decision{Candidate: candidate, route: state.Choice_GUARANTEE}); s.canStart(&d) {
			return d, true
		}
	}
	return head, ok
}

// canStart reports whether a head fits, or has a way to make room, which it then notes.
func (s *Scheduler) canStart(head *decision) bool {
	if s.timeline.fits(s.demandOf(head.Candidate)) {
		return true
	}
	head.preemption = s.preempt(head.Candidate)
	return head.preemption != nil
}
