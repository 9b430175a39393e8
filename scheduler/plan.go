package scheduler

import (
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// PlanSize bounds a plan's allocations, which keeps its log entry small. A gang may go over it.
const PlanSize = 256

// Plan takes decisions, one at a time, until nothing more can start or the plan is full. It returns nil if it would change nothing.
func (s *Scheduler) Plan(now int64) *state.Plan { return s.PlanUpTo(PlanSize, now) }

// PlanUpTo is Plan with another bound on its allocations and evictions, for a plan that is only to be looked at.
func (s *Scheduler) PlanUpTo(size int, now int64) *state.Plan {
	s.settle(now)
	s.searches.wakeAt = state.Never
	plan := &state.Plan{Queue: s.queue.Config.Name, Drained: s.evictDrained()}
	if len(s.queue.Drains) > 0 {
		plan.QueueIndex = s.queue.ModifyIndex
	}
	deciding := !s.queue.Paused && s.outage == ""
	if deciding && len(s.timeline.index.nodes) > 0 {
		plan.Cleared, plan.Withdrawn = s.timeline.reviewNominees()
	}
	if deciding = deciding && s.broker.Scored() && s.timeline.drains.ofQueue(s.broker.Now()) == nil; !deciding {
		s.timeline.headroom.giveUpAt = state.Never
	}
	for deciding && len(s.assumed.allocations)+len(s.assumed.evicted) < size {
		next, ok := s.decide()
		if !ok {
			break
		}
		plan.Placements = append(plan.Placements, s.place(next))
	}
	if deciding && (s.keptHead != s.recorded.GetKeptHead() || !slices.Equal(s.owed, s.recorded.GetOwed())) {
		s.recorded = &state.Turns{KeptHead: s.keptHead, Owed: slices.Clone(s.owed)}
		plan.Turns = s.recorded
	} else if len(plan.Placements)+len(plan.Cleared)+len(plan.Withdrawn)+len(plan.Drained) == 0 {
		return nil
	}
	return plan
}

// decision is a job to start, with a seat for each of its members.
type decision struct {
	broker.Candidate
	route state.Choice_Route
	seats []seat
	// preemption is set for a head that does not fit, and has a way to make room.
	preemption *preemption
}

func (s *Scheduler) decide() (decision, bool) {
	head, ok := s.head()
	if ok {
		head.seats = s.timeline.fit(s.demandOf(head.Candidate))
	}
	if !ok || head.seats != nil {
		s.timeline.headroom.giveUpAt = state.Never
		return head, ok
	}
	if s.seekVictims(&head); head.preemption.due(s.broker.Now()) {
		head.seats = head.preemption.seats
		return head, true
	}
	if s.giveUpOn(head.Candidate) {
		return s.decide()
	}
	return s.backfill(head)
}

// seekVictims is for a head that does not fit. For an urgent one that has been done.
func (s *Scheduler) seekVictims(head *decision) {
	if head.route == state.Choice_HEAD || head.route == state.Choice_OVERDUE {
		head.preemption = s.preempt(head.Candidate)
	}
}

func (s *Scheduler) demandOf(candidate broker.Candidate) demand {
	return demand{s.timeline.partsFor(candidate.Serial, candidate.Shape.Footprint.Parts), candidate.Shape.TimeLimit, candidate.Shape.TimeLimit}
}

// head returns the job that is next, whether or not it fits.
func (s *Scheduler) head() (decision, bool) {
	if head, ok := s.urgent(); ok {
		return head, true
	}
	overdue, isOverdue := s.overdue()
	if isOverdue && (!s.overdueWentLast || slices.Contains(s.owed, overdue.Serial)) {
		s.keptHead = 0
		return decision{Candidate: overdue, route: state.Choice_OVERDUE}, true
	}
	// With one node, whichever job is head drains it and starts. With several,
	// heads that keep changing could reserve one node after another for ever.
	keep := isOverdue && len(s.timeline.index.nodes) > 1
	head, ok := s.broker.Lookup(s.keptHead)
	if !ok || !keep {
		head, ok = s.broker.Best()
	}
	if s.keptHead = 0; keep {
		s.keptHead = head.Serial
	}
	return decision{Candidate: head, route: state.Choice_HEAD}, ok
}

// peekHead is head for one who only looks, and so must not settle which head is kept.
func (s *Scheduler) peekHead() (decision, bool) {
	defer func(kept uint64) { s.keptHead = kept }(s.keptHead)
	return s.head()
}

// forgive ends a job's claim to an owed turn.
func (s *Scheduler) forgive(serial uint64) {
	if i := slices.Index(s.owed, serial); i >= 0 {
		s.owed = slices.Delete(s.owed, i, i+1)
	}
}

func (s *Scheduler) overdue() (broker.Candidate, bool) {
	after := s.queue.Config.OverdueAfterMs
	if after == 0 {
		return broker.Candidate{}, false
	}
	oldest, ok := s.broker.Oldest()
	return oldest, ok && oldest.Waited() >= after
}

func (s *Scheduler) place(d decision) *state.Plan_Placement {
	now, job := s.broker.Now(), d.Job()
	choice := choiceOf(s.broker.Score(d.Candidate), d.route, job.Waited(now))
	// The next turn would have been the overdue job's, but a limit will now keep it from taking that.
	if overdue, ok := s.overdue(); ok && d.Crowds(overdue) && !slices.Contains(s.owed, overdue.Serial) {
		s.owed = append(s.owed, overdue.Serial)
	}
	s.forgive(job.Serial)
	evaluation := s.broker.Dequeue(job)
	placement := &state.Plan_Placement{}
	if d.preemption != nil {
		placement.Victims = s.evict(d)
	}
	for i, part := range d.Shape.Footprint.Parts {
		group := d.Group
		if job.Spec.Gang {
			group = i
		}
		for range part.Count {
			allocation := job.NextAllocation(group, now)
			allocation.Tenant, allocation.Owner, allocation.Choice, allocation.Pinned = d.Tenant, job.Owner, choice, d.Shape.Pinned
			s.seatAllocation(allocation, d.seats[len(placement.Allocations)], job.Spec.Groups[group], &part)
			allocation.TimeLimitMs = s.queue.Config.TimeLimit(job.Spec.Groups[group])
			if d.Expected < d.Shape.TimeLimit {
				allocation.ExpectedMs = d.Expected
			}
			if d.preemption != nil {
				allocation.Nomination = s.timeline.nominate(d.seats[len(placement.Allocations)].node, allocation.Pooled != nil)
			}
			placement.Allocations = append(placement.Allocations, allocation)
			job = s.assume(d.Candidate, job, allocation, evaluation)
		}
	}
	s.broker.UpdateJob(job)
	if d.route != state.Choice_BACKFILL {
		s.overdueWentLast, s.keptHead = d.route == state.Choice_OVERDUE, 0
	}
	return placement
}

// seatAllocation writes down what an allocation holds, and at what price.
func (s *Scheduler) seatAllocation(allocation *state.Allocation, on seat, group *state.Group, part *broker.Part) {
	allocation.NodeId, allocation.NodeName, allocation.CoreMhz = on.ID, on.Name, on.CoreMHz
	allocation.SetSize(on.size)
	allocation.Pooled, allocation.Devices = group.Pooled, s.timeline.grant(on, part)
	for i, grant := range allocation.Devices {
		grant.Task = group.Devices[i].Task
	}
	allocation.NamedPrice = s.priceOn(on.node, on.size.Others().Plus(state.VectorOf(group.Pooled)))
}

func choiceOf(score broker.Score, route state.Choice_Route, waited int64) *state.Choice {
	choice := &state.Choice{Route: route, BasePriority: score.Base, Score: score.Total, WaitedMs: waited}
	for _, term := range score.Terms {
		choice.Terms = append(choice.Terms, &state.Choice_Term{Name: term.Name, Weight: term.Weight, Factor: term.Factor, Assumed: term.Assumed})
	}
	return choice
}
