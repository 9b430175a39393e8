package state

import (
	"slices"

	"github.com/usher/usher/state/message"
)

func (c *Command_StopJobs) apply(tx *transaction) (*Result, error) {
	request := c.StopJobs
	result := &Result{}
	for _, key := range request.Jobs {
		job, err := tx.FindJob(key.Namespace, key.Id)
		if err != nil && len(request.Jobs) == 1 && !request.OnlyWaiting {
			return nil, err
		}
		switch {
		case job == nil || !tx.caller.Controls(&tx.View, job):
			continue
		case !request.OnlyWaiting || job.Status() == StatusPending:
			job = tx.stop(job)
		case job.HasMore() && tx.header.Format >= FormatOfOwners:
			job = tx.curtail(job)
		default:
			continue
		}
		if request.Purge {
			tx.purge(job)
		}
		result.JobId, result.EvaluationId, result.Version = job.Id, job.Evaluation.GetId(), job.SpecIndex
		result.Count++
	}
	return result, nil
}

// stop leaves a finished job its outcome.
func (tx *transaction) stop(before *Job) *Job {
	after := before.edit(tx.now())
	after.Stopped, after.SpecIndex = true, tx.header.Index
	tx.evaluate(after, Evaluation_STOP)
	tx.markRunningStopped(after)
	tx.stopAllocations(before, StopCause_STOP_JOB_STOPPED, nil)
	tx.putJob(before, after)
	return after
}

// curtail takes a job out of the queue, and leaves its live allocations to finish.
func (tx *transaction) curtail(before *Job) *Job {
	after := before.edit(tx.now())
	after.Curtailed = true
	tx.putJob(before, after)
	return after
}

// purge removes a stopped job. Its live allocations stay until they have ended,
// and if it has very many, the rest until they are collected.
func (tx *transaction) purge(job *Job) {
	if !job.Finished() {
		// Its record and its dependents cannot wait for those allocations.
		ended := copyOf(job)
		ended.Live = 0
		tx.putJob(job, ended)
		job = ended
	}
	if tx.removeEnded(job.Serial, collectBatch) == collectBatch {
		tx.header.Purged = append(slices.Clip(tx.header.Purged), job.Serial)
	}
	tx.retireEvaluation(job)
	tx.bequeathEnding(job)
	tx.putJob(job, nil)
}

func (tx *transaction) unfinishedJob(key *JobKey) (*Job, error) {
	job, err := tx.FindJob(key.GetNamespace(), key.GetId())
	if err != nil {
		return nil, err
	}
	if job.Finished() || job.Stopped {
		return nil, Refuse(ErrConflict, message.NotInQueue, job.Id)
	}
	return job, nil
}

// A hold leaves running allocations alone. On a parent it stops new children.
func (c *Command_HoldJob) apply(tx *transaction) (*Result, error) {
	before, err := tx.unfinishedJob(c.HoldJob.Job)
	if err != nil {
		return nil, err
	}
	if before.Held == c.HoldJob.Held {
		return jobResult(before), nil
	}
	after := before.edit(tx.now())
	after.Held = c.HoldJob.Held
	var warnings []string
	switch {
	case after.IsParent() && !after.Held:
		// Launches that fell in the hold are not made up for.
		after.Children = copyOf(after.Children)
		after.Children.LaunchTime = max(after.Children.LaunchTime, tx.wall)
	case after.Eligible():
		tx.evaluate(after, Evaluation_RELEASE)
	case after.Held && after.Live > 0:
		warnings = []string{message.HoldSparesRunning}
	}
	tx.putJob(before, after)
	return jobResult(after, warnings...), nil
}

// On a parent, the priority applies to the children to come.
func (c *Command_SetPriority) apply(tx *transaction) (*Result, error) {
	before, err := tx.unfinishedJob(c.SetPriority.Job)
	if err != nil {
		return nil, err
	}
	after := before.edit(tx.now())
	after.Priority = c.SetPriority.Priority
	warnings := tx.boundPriority(after)
	tx.putJob(before, after)
	return jobResult(after, append(warnings, priorityWarning(tx.Queue(after.Spec.Queue).Config, after)...)...), nil
}
