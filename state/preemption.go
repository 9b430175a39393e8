package state

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/usher/usher/state/message"
)

// The head's claim on the room that it has others vacate is an allocation like any other, but nominated: its
// allocator does not hear of it until the scheduler clears it. So it commits with the evictions, counts
// against every cap and every node's room, and survives a failover.

// DefaultGraceMs is a preempted task's time to save its work, where the config does not say.
const DefaultGraceMs = 30_000

// GraceMs returns a preempted task's time to save its work. A drain's deadline gives it too.
func (c *QueueConfig) GraceMs() int64 {
	if c.Preemption == nil {
		return DefaultGraceMs
	}
	return c.Preemption.GraceMs
}

// Reason says for whom a task was preempted, and by which rule. It leaves out the job's ID, which the victim's owner may not be allowed to know.
func (e *Eviction) Reason() string {
	switch e.Rule {
	case Eviction_GUARANTEE:
		return fmt.Sprintf(message.PreemptedByGuarantee, e.Tenant)
	case Eviction_PRIORITY:
		return fmt.Sprintf(message.PreemptedByPriority, e.Tenant)
	case Eviction_EXPEDITE:
		return fmt.Sprintf(message.PreemptedByExpedite, e.Tenant)
	}
	return message.PreemptedByDrain
}

// Evicted returns the allocation as an eviction leaves it.
func (a *Allocation) Evicted(eviction *Eviction) *Allocation {
	after := copyOf(a)
	after.Eviction, after.StopCause, after.StopReason = eviction, StopCause_STOP_PREEMPTED, eviction.Reason()
	return after
}

// Victims yields all that a plan evicts.
func (p *Plan) Victims() iter.Seq[*Plan_Victim] {
	victims := slices.Clone(p.GetDrained())
	for _, placement := range p.GetPlacements() {
		victims = append(victims, placement.Victims...)
	}
	return slices.Values(victims)
}

// mayEvict checks what may have changed since the victims were chosen.
func (tx *transaction) mayEvict(config *QueueConfig, victims []*Plan_Victim) bool {
	return !slices.ContainsFunc(victims, func(victim *Plan_Victim) bool {
		a := tx.Allocation(victim.AllocationId)
		return config.Preemption == nil || a.Live() && tx.now() < a.Since()+config.Preemption.MinRuntimeMs
	})
}

// evict passes over those that have ended or are being stopped already.
func (tx *transaction) evict(queue string, victims []*Plan_Victim) {
	for _, victim := range victims {
		before := tx.Allocation(victim.AllocationId)
		if !before.Live() || before.Queue != queue || before.StopReason != "" || before.Nomination != nil || victim.Eviction == nil {
			continue
		}
		eviction := copyOf(victim.Eviction)
		eviction.EvictedAt, eviction.EvictTime = tx.now(), tx.wall
		tx.putAllocation(before, before.Evicted(eviction))
		job := tx.JobOf(before)
		tx.notifyOfEviction(job, eviction)
		edited := job.edit(tx.now())
		edited.Preempted = &Preempted{Count: job.Preempted.GetCount() + 1, Last: eviction}
		tx.putJob(job, edited)
	}
}

// requeuePreempted returns a victim that has gone to the queue. It spends no attempt, and the job keeps its age.
func (tx *transaction) requeuePreempted(job *Job, progress *Progress, victim *Allocation) {
	attempts := copyOf(victim.Attempts)
	attempts.Placements, attempts.Preemptions = attempts.Placements+1, attempts.Preemptions+1
	retry := &Retry{Index: victim.Index, ReadyAt: tx.now(), Attempts: attempts, PreviousAllocation: victim.Id, Reason: victim.StopReason}
	switch {
	case !job.Spec.Gang:
		progress.addRetry(retry)
	case job.Regroup.GetAttempts().GetPlacements() < retry.Attempts.Placements:
		job.regroup(retry)
	default:
		return // Another member has gone before it.
	}
	tx.evaluate(job, Evaluation_RETRY)
}

// nominee returns nil unless the allocation is live and nominated.
func (tx *transaction) nominee(id string) *Allocation {
	if a := tx.Allocation(id); a.Live() && a.Nomination != nil {
		return a
	}
	return nil
}

// clear lets nominees start. Their time, and their jobs' waits, count as if they had been placed only now.
func (tx *transaction) clear(ids []string) {
	for _, id := range ids {
		before := tx.nominee(id)
		if before == nil {
			continue
		}
		job, after := tx.JobOf(before), copyOf(before)
		after.Nomination, after.PlacedAt, after.CreateTime, after.JobVersion = nil, tx.now(), tx.wall, job.Version
		after.Choice = copyOf(before.Choice)
		after.Choice.WaitedMs += tx.now() - before.PlacedAt
		after.First = job.Choice == nil
		tx.putAllocation(before, after)
		edited := job.edit(tx.now())
		if after.First {
			edited.Choice, edited.StartTime = after.Choice, tx.wall
		}
		tx.putJob(job, edited)
	}
}

// withdraw ends nominees, which no allocator will report on. Those that are still wanted go back to the queue.
// The next try takes the same ID: one that no engine has claimed would, after a restore, let the task run again.
func (tx *transaction) withdraw(ids []string) {
	for _, id := range ids {
		if a := tx.nominee(id); a != nil {
			status := &Status{State: Allocation_WITHDRAWN, Message: cmp.Or(a.StopReason, message.RoomNotFreed)}
			retry := &Retry{Index: a.Index, ReadyAt: tx.now(), Attempts: a.Attempts, PreviousAllocation: a.PreviousAllocation, Reason: message.RoomNotFreed}
			tx.update(a, &UpdateAllocations_Update{Status: status, Retry: retry})
			if ended := tx.Allocation(id); ended != nil {
				tx.putAllocation(ended, nil)
			}
		}
	}
}

// withdrawUnwanted comes at the end of a command, since their jobs were being edited when they were stopped.
func (tx *transaction) withdrawUnwanted() {
	for len(tx.unwantedNominees) > 0 {
		ids := tx.unwantedNominees
		tx.unwantedNominees = nil
		tx.withdraw(ids)
	}
}

func (c *Command_ExpediteJob) apply(tx *transaction) (*Result, error) {
	before, err := tx.unfinishedJob(c.ExpediteJob.Job)
	if err != nil {
		return nil, err
	}
	after := before.edit(tx.now())
	switch {
	case !c.ExpediteJob.Expedited:
		after.ExpediteIndex = 0
	case before.IsParent() || !before.HasMore():
		return nil, Refuse(ErrConflict, message.NothingToExpedite, before.Id)
	case before.ExpediteIndex == 0:
		after.ExpediteIndex = tx.header.Index
	}
	tx.putJob(before, after)
	if after.ExpediteIndex != 0 && (after.Held || len(after.Awaiting) > 0) {
		return jobResult(after, message.ExpeditedButBlocked), nil
	}
	return jobResult(after), nil
}
