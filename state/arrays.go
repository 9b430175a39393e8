package state

import (
	"slices"

	"github.com/usher/usher/state/message"
)

// left returns how many of a group's indexes have yet to be placed, whether or not they will be.
func (p *Progress) left(group *Group) int32 {
	return group.Count - p.Next + int32(len(p.Retries)) + p.Marks.GetAgain() - p.Marks.GetAhead()
}

// Left is Unplaced, but also counts the indexes of a stage that waits or was skipped, and of a job that was given up.
func (j *Job) Left(group int) int32 { return j.Progress[group].left(j.Spec.Groups[group]) }

func (p *Progress) live() int32 { return p.Starting + p.Running }

// Throttled reports whether a group, given by its place, runs as many allocations as it may.
func (j *Job) Throttled(group int) bool {
	most := j.Spec.Groups[group].Throttle
	return most > 0 && j.Progress[group].live() >= most
}

// keepsMarks is false for a gang, which succeeds or starts over as a whole.
func (tx *transaction) keepsMarks(job *Job) bool {
	return tx.header.Format >= FormatOfOwners && !job.Spec.Gang
}

// markEnd notes how an index has ended, if for good. progress is its group's, and safe to change.
func (tx *transaction) markEnd(job *Job, progress *Progress, allocation *Allocation, retry *Retry) {
	index, succeeded := allocation.Index, allocation.State() == Allocation_SUCCEEDED
	if !tx.keepsMarks(job) || allocation.Cause() == StopCause_STOP_JOB_UPDATED || index >= progress.Next {
		return
	}
	switch stopped := progress.Marks.HasEnded(index); {
	case stopped && succeeded: // The stop came too late.
		progress.unmark(index)
	case stopped:
		progress.dropRetriesOfEnded()
	case !succeeded && allocation.StopReason == "" && retry == nil:
		failure := failureOf(allocation)
		failure.Group = ""
		m := progress.marker()
		mark := m.markFor(failure)
		if reason := m.Reasons[mark-1]; reason.Count == 0 {
			reason.FirstAllocation = allocation.Id
		}
		m.set(index, mark)
		m.done()
	}
}

func (p *Progress) dropRetriesOfEnded() {
	ended := func(r *Retry) bool { return p.Marks.HasEnded(r.Index) }
	if slices.ContainsFunc(p.Retries, ended) {
		p.Retries = slices.DeleteFunc(slices.Clone(p.Retries), ended)
	}
}

// liveIndexes returns, by group, those that run the job's present work.
func (v *View) liveIndexes(job *Job) map[string][]int32 {
	live := map[string][]int32{}
	for allocation := range v.LiveAllocationsOf(job) {
		group := job.Spec.GroupIndex(allocation.Group)
		if group >= 0 && allocation.Cause() != StopCause_STOP_JOB_UPDATED && allocation.Index < job.Progress[group].Next {
			live[allocation.Group] = append(live[allocation.Group], allocation.Index)
		}
	}
	return live
}

// markStopped returns how many of the indexes had not ended already. The progress must be safe to change.
func (p *Progress) markStopped(indexes []int32) (count int32) {
	m := p.marker()
	stopped := m.markFor(&Failure{Outcome: Job_STOPPED})
	for _, index := range indexes {
		if !m.HasEnded(index) {
			m.set(index, stopped)
			count++
		}
	}
	m.done()
	p.dropRetriesOfEnded()
	return count
}

// markRunningStopped lets a retry find the indexes that the stop of a whole job cuts short.
func (tx *transaction) markRunningStopped(job *Job) {
	if job.Live == 0 || !tx.keepsMarks(job) {
		return
	}
	live := tx.liveIndexes(job)
	for i, group := range job.Spec.Groups {
		if live[group.Name] != nil {
			job.editProgress(i).markStopped(live[group.Name])
		}
	}
}

// An index that has ended stays as it is.
func (c *Command_StopIndexes) apply(tx *transaction) (*Result, error) {
	request := c.StopIndexes
	before, err := tx.unfinishedJob(request.Job)
	if err != nil {
		return nil, err
	}
	group := before.Spec.GroupIndex(request.Group)
	switch {
	case before.SpecIndex != request.CheckIndex || group < 0:
		return nil, Refuse(ErrConflict, message.ChangedMeanwhile, before.Id)
	case before.IsParent() || before.Spec.Gang:
		return nil, Refuse(ErrInvalid, message.NoIndexesToStop, before.Id)
	}
	after := before.edit(tx.now())
	progress := after.editProgress(group)
	unfinished := slices.AppendSeq(tx.liveIndexes(before)[request.Group], progress.Marks.Retried(1))
	for _, retry := range progress.Retries {
		unfinished = append(unfinished, retry.Index)
	}
	for index := progress.Next; index < before.Spec.Groups[group].Count; index++ {
		unfinished = append(unfinished, index)
	}
	spared := func(index int32) bool {
		return int(index/8) >= len(request.Bitmap) || request.Bitmap[index/8]>>(index%8)&1 == 0
	}
	count := progress.markStopped(slices.DeleteFunc(unfinished, spared))
	tx.stopAllocations(before, StopCause_STOP_INDEX_STOPPED, func(a *Allocation) bool { return a.Group == request.Group && !spared(a.Index) })
	tx.putJob(before, after)
	result := jobResult(after)
	result.Count = count
	return result, nil
}

// hasStoppedIndexes is for a job that has no failure, whose marks can only be of stops.
func (j *Job) hasStoppedIndexes() bool {
	return slices.ContainsFunc(j.Progress, func(p *Progress) bool { return p.Marks.Unsuccessful() > 0 })
}

// cutMarks forgets the indexes from count on. p is safe to change, and its Next is not yet cut.
func (p *Progress) cutMarks(count int32) {
	if p.Marks == nil {
		return
	}
	m := p.marker()
	m.setAll(func(index int32) byte {
		if index >= count {
			return unmarked
		}
		return m.at(index)
	})
	m.done()
}
