package state

import (
	"math"
	"slices"
)

// Never is a queue time that does not come.
const Never = math.MaxInt64

// NextGroup returns the place of the group that the job will place next, and
// the queue time from which it may. A job with nothing to place gives -1 and Never.
func (j *Job) NextGroup(now int64) (group int, readyAt int64) {
	group, readyAt = -1, Never
	for i, progress := range j.Progress {
		if j.Unplaced(i) == 0 {
			continue
		}
		at := j.Regroup.GetReadyAt()
		if j.Spec.Gang && j.Live > 0 {
			return i, Never // What is left of the last try must end first.
		}
		if progress.Next == j.Spec.Groups[i].Count && progress.Marks.GetAgain() == 0 {
			at = progress.Retries[0].ReadyAt
		}
		if j.Throttled(i) {
			at = Never
		} else if j.BeginsAt > now {
			at = max(at, j.BeginsAt)
		}
		if at <= now {
			return i, at
		}
		if at < readyAt || group < 0 {
			group, readyAt = i, at
		}
	}
	return group, readyAt
}

// NextAllocation returns the identity of the allocation that a group would
// place now: a retry that is due, or else its next index. It may be nil.
func (j *Job) NextAllocation(group int, now int64) *Allocation {
	if j.Unplaced(group) == 0 {
		return nil
	}
	spec, progress := j.Spec.Groups[group], j.Progress[group]
	next := &Allocation{
		Namespace: j.Namespace, JobId: j.Id, ParentId: j.ParentId, JobSerial: j.Serial, JobVersion: j.Version,
		EvaluationId: j.Evaluation.GetId(), Queue: j.Spec.Queue, Group: spec.Name, PlacedAt: now,
	}
	if len(progress.Retries) > 0 && progress.Retries[0].ReadyAt <= now {
		retry := progress.Retries[0]
		next.Index, next.Attempts, next.PreviousAllocation = retry.Index, retry.Attempts, retry.PreviousAllocation
	} else if progress.Marks.GetAgain() > 0 {
		next.Index = progress.Marks.firstRetried()
	} else if progress.Next < spec.Count {
		next.Index, next.Attempts = progress.Next, j.Regroup.GetAttempts()
	} else {
		return nil
	}
	next.Id = allocationID(j, spec.Name, next.Index, next.Attempts.GetPlacements())
	return next
}

// Placed returns the job as it is once an allocation has been placed, or nil
// if the job has no call for that allocation. The scheduler plans ahead with
// it, and the FSM checks and applies plans with it, so the two cannot differ.
func (j *Job) Placed(allocation *Allocation, now int64) *Job {
	group := j.Spec.GroupIndex(allocation.Group)
	if group < 0 || !j.Eligible() || j.Progress[group].Gate != Progress_OPEN || allocation.JobSerial != j.Serial || allocation.JobVersion != j.Version {
		return nil
	}
	after := j.edit(now)
	progress := after.editProgress(group)
	sameTry := func(attempts *Attempts) bool { return attempts.GetPlacements() == allocation.Attempts.GetPlacements() }
	retry := -1
	if allocation.Index < progress.Next {
		retry = slices.IndexFunc(progress.Retries, func(r *Retry) bool { return r.Index == allocation.Index && sameTry(r.Attempts) })
	}
	switch {
	case retry == 0:
		progress.Retries = progress.Retries[1:]
	case retry > 0:
		progress.Retries = slices.Delete(slices.Clone(progress.Retries), retry, retry+1)
	case progress.Marks.IsRetried(allocation.Index) && sameTry(nil):
		progress.unmark(allocation.Index)
	case allocation.Index == progress.Next && progress.Next < j.Spec.Groups[group].Count && sameTry(j.Regroup.GetAttempts()):
		progress.Next++
		progress.skipMarked()
	default:
		return nil
	}
	progress.Starting++
	after.Live++
	return after
}

func (c *Command_Plan) apply(tx *transaction) (*Result, error) {
	queue, err := tx.FindQueue(c.Plan.Queue)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	overdueWentLast := queue.OverdueWentLast
	tx.withdraw(c.Plan.Withdrawn)
	if tx.evict(c.Plan.Queue, c.Plan.Drained); !queue.Paused {
		tx.clear(c.Plan.Cleared)
	}
	// A nominee may count on the evictions of those before it.
	evictionsHold := true
	for _, placement := range c.Plan.Placements {
		nominated := len(placement.Allocations) > 0 && placement.Allocations[0].Nomination != nil
		if queue.Paused || queue.drainedSince(c.Plan.QueueIndex) || nominated && (!evictionsHold || !tx.mayEvict(queue.Config, placement.Victims)) ||
			!tx.place(queue.Config, placement.Allocations) {
			evictionsHold = evictionsHold && placement.Victims == nil
			continue
		}
		tx.evict(c.Plan.Queue, placement.Victims)
		result.Count++
		if route := placement.Allocations[0].Choice.GetRoute(); route != Choice_BACKFILL {
			overdueWentLast = route == Choice_OVERDUE
		}
	}
	turns := queue.Turns
	if c.Plan.Turns != nil && tx.header.Format >= FormatOfOwners {
		turns = c.Plan.Turns
	}
	if overdueWentLast != queue.OverdueWentLast || turns != queue.Turns {
		after := copyOf(queue)
		after.OverdueWentLast, after.Turns = overdueWentLast, turns
		tx.putQueue(queue, after)
	}
	return result, nil
}

// place accepts all of a placement or none. The job may have been stopped,
// held or updated since the scheduler last heard of it.
func (tx *transaction) place(config *QueueConfig, planned []*Allocation) bool {
	if len(planned) == 0 {
		return false
	}
	before := tx.JobOf(planned[0])
	if before == nil || before.Spec.Queue != config.Name || before.Spec.Gang && before.Live > 0 {
		return false
	}
	after := before
	for _, allocation := range planned {
		if after = after.Placed(allocation, tx.now()); after == nil || tx.Allocation(allocation.Id) != nil {
			return false
		}
	}
	if after.Spec.Gang && after.Queued() || tx.header.Format >= FormatOfOwners && !tx.withinCaps(config, planned) {
		return false
	}

	// A nominee may yet be withdrawn, so its job starts only once it is cleared.
	starts := after.Choice == nil && planned[0].Nomination == nil
	for i, plan := range planned {
		allocation := copyOf(plan)
		if tx.header.Format >= FormatOfOwners {
			allocation.Itemized, allocation.First = true, i == 0 && starts
		}
		allocation.Sequence, allocation.PlacedAt = tx.nextSequence(), tx.now()
		allocation.CreateIndex, allocation.CreateTime, allocation.Owner = tx.header.Index, tx.wall, after.Owner
		if after.PlacedLimitMs >= 0 && tx.header.Format >= FormatOfOwners {
			if after.PlacedLimitMs = max(after.PlacedLimitMs, allocation.TimeLimitMs); allocation.TimeLimitMs == 0 {
				after.PlacedLimitMs = -1
			}
		}
		tx.putAllocation(nil, allocation)
		tx.charge(config, allocation)
	}
	if starts {
		after.Choice, after.StartTime = planned[0].Choice, tx.wall
	}
	tx.putJob(before, after)
	return true
}
