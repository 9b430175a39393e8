package state

import (
	"cmp"
	"slices"
	"sort"
)

// Reports may be repeated or late, so an update that brings nothing new is passed over.
func (c *Command_UpdateAllocations) apply(tx *transaction) (*Result, error) {
	report := c.UpdateAllocations
	if _, err := tx.FindQueue(report.Queue); err != nil {
		return nil, err
	}
	result := &Result{}
	for _, update := range report.Updates {
		before := tx.Allocation(update.AllocationId)
		if before.Live() && before.Nomination == nil && before.Queue == report.Queue && update.Status.GetState() >= before.State() && !update.Status.EqualVT(before.Status) {
			tx.update(before, update)
			result.Count++
		}
	}
	if report.Checkpoint != nil {
		checkpoints.put(tx.txn, &Checkpoint{Queue: report.Queue, Data: report.Checkpoint})
	}
	return result, nil
}

func (tx *transaction) update(before *Allocation, update *UpdateAllocations_Update) {
	after := copyOf(before)
	after.Status = update.Status
	if after.State() == Allocation_RUNNING && before.State() == Allocation_PENDING {
		after.StartedAt = tx.now()
	}
	if !after.Live() && tx.header.Format >= FormatOfOwners {
		after.HeldMs = after.heldUntil(tx.now(), tx.wall)
	}
	tx.putAllocation(before, after)
	if !after.Live() {
		tx.release(after)
	}
	job := tx.JobOf(after)
	if job == nil && !after.Live() {
		tx.putAllocation(after, nil)
	}
	if job == nil || after.State() == before.State() {
		return
	}

	edited := job.edit(tx.now())
	// The group is gone if an update of the job has removed it.
	progress := &Progress{}
	if group := job.Spec.GroupIndex(after.Group); group >= 0 {
		progress = edited.editProgress(group)
	}
	progress.move(before.State(), after.State())
	if !after.Live() {
		edited.Live--
		tx.learn(edited, after)
		if tx.header.Format >= FormatOfOwners {
			edited.Usage = edited.Usage.with(after)
		}
		if after.StopReason == "" && after.State() != Allocation_SUCCEEDED {
			tx.setBack(edited, progress, after, update.Retry)
		} else if after.StopCause == StopCause_STOP_PREEMPTED && after.State() != Allocation_SUCCEEDED {
			tx.requeuePreempted(edited, progress, after)
		}
		tx.markEnd(edited, progress, after, update.Retry)
	}
	tx.putJob(job, edited)
}

// with returns the usage once an allocation has ended. The receiver may be nil.
func (u *Usage) with(allocation *Allocation) *Usage {
	var memory, cpu int64
	status := allocation.Status
	for _, task := range status.Tasks {
		memory, cpu = memory+task.PeakMemoryBytes, cpu+task.CpuTimeUs
	}
	warning := u.GetWarning()
	if status.State == Allocation_SUCCEEDED {
		warning = cmp.Or(warning, status.Message)
	}
	coreMHz := cmp.Or(u.GetCoreMhz(), allocation.CoreMhz)
	if memory == 0 && cpu == 0 && warning == "" && coreMHz == 0 {
		return u
	}
	return &Usage{PeakMemoryBytes: max(u.GetPeakMemoryBytes(), memory), CpuTimeUs: u.GetCpuTimeUs() + cpu, Warning: warning, CoreMhz: coreMHz}
}

func (p *Progress) move(from, to Allocation_State) {
	// The floor is for a group that was removed and added again while one of its allocations lived.
	if from == Allocation_PENDING {
		p.Starting = max(0, p.Starting-1)
	} else {
		p.Running = max(0, p.Running-1)
	}
	switch to {
	case Allocation_RUNNING:
		p.Running++
	case Allocation_SUCCEEDED:
		p.Succeeded++
	case Allocation_FAILED, Allocation_TIMED_OUT:
		p.Failed++
	case Allocation_LOST:
		p.Lost++
	}
}

// setBack handles an allocation that was wanted and did not succeed.
func (tx *transaction) setBack(job *Job, progress *Progress, allocation *Allocation, retry *Retry) {
	if job.Spec.Gang {
		tx.stopAllocations(job, StopCause_STOP_GANG_FAILED, nil)
	}
	switch {
	case retry == nil:
		progress.Failure = cmp.Or(progress.Failure, failureOf(allocation))
		job.Failure = cmp.Or(job.Failure, progress.Failure)
		return
	case job.Spec.Gang:
		job.regroup(retry)
	default:
		progress.addRetry(retry)
	}
	tx.evaluate(job, Evaluation_RETRY)
}

// regroup has a gang that is being edited start over.
func (j *Job) regroup(retry *Retry) {
	j.Regroup, j.Progress = retry, slices.Clone(j.Progress)
	for group, before := range j.Progress {
		j.Progress[group] = copyOf(before)
		j.Progress[group].Next = 0
	}
}

func (p *Progress) addRetry(retry *Retry) {
	at := sort.Search(len(p.Retries), func(i int) bool { return p.Retries[i].ReadyAt > retry.ReadyAt })
	if at < len(p.Retries) {
		p.Retries = slices.Concat(p.Retries[:at], []*Retry{retry}, p.Retries[at:])
		return
	}
	// The usual case copies nothing. Earlier rows may share the array, but none reaches past this one's end.
	p.Retries = append(p.Retries, retry)
}

func failureOf(allocation *Allocation) *Failure {
	failure := &Failure{Outcome: Job_FAILED, Group: allocation.Group, ExitCode: allocation.ExitCode(), Message: allocation.Status.Message}
	if allocation.State() == Allocation_TIMED_OUT {
		failure.Outcome = Job_TIMED_OUT
	}
	return failure
}
