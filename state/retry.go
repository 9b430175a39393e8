package state

import (
	"fmt"
	"slices"

	"github.com/usher/usher/state/message"
)

// Of several jobs, one that cannot be retried is passed over with a warning.
func (c *Command_RetryJobs) apply(tx *transaction) (*Result, error) {
	r := retrying{transaction: tx, result: &Result{}, history: map[JobID]*Ending{}}
	var retried []JobID
	for _, key := range c.RetryJobs.Jobs {
		job, err := tx.FindJob(key.Namespace, key.Id)
		if err == nil {
			job, err = r.retry(job)
		}
		if err != nil && len(c.RetryJobs.Jobs) == 1 {
			return nil, err
		} else if err != nil {
			r.warn(err.Error())
			continue
		}
		r.result.JobId, r.result.Count = job.Id, r.result.Count+1
		batch := JobID{job.Namespace, job.BatchID()}
		if retried = append(retried, job.Key()); batch.ID != "" && !slices.Contains(retried, batch) {
			retried = append(retried, batch)
		}
	}
	r.revive(retried)
	return r.result, nil
}

type retrying struct {
	*transaction
	result *Result
	// history spares the followers of one collected job a search each. An entry is nil if there is no record.
	history map[JobID]*Ending
}

func (r retrying) warn(text string) {
	if len(r.result.Warnings) < maxFaults {
		r.result.Warnings = append(r.result.Warnings, text)
	}
}

// retry queues again what of a job has ended without success. The rest stays as it is, running or not.
func (r retrying) retry(before *Job) (*Job, error) {
	if err := r.checkRetry(before); err != nil {
		return nil, err
	}
	after, err := r.reopened(before)
	if err != nil {
		return nil, err
	} else if after.abandoned() {
		return nil, Refuse(ErrConflict, message.StillSkipped, before.Id, after.Failure.Message)
	}
	if err := r.requeue(before, after); err != nil {
		return nil, err
	}
	for _, warning := range r.capWarnings(after) {
		if !slices.Contains(r.result.Warnings, warning) { // The jobs of a batch are alike.
			r.warn(warning)
		}
	}
	for group := range after.Progress {
		r.result.Version += uint64(max(0, after.Unplaced(group)-before.Unplaced(group)))
	}
	return after, nil
}

func (r retrying) checkRetry(job *Job) error {
	switch {
	case job.IsParent():
		return Refuse(ErrInvalid, message.RetryOfParent, job.Id)
	case job.Outcome == Job_SUCCEEDED || !job.Finished() && !job.abandoned() && job.Failure == nil && !job.hasStoppedIndexes():
		return Refuse(ErrConflict, message.NothingToRetry, job.Id)
	case job.Live > 0 && (job.Stopped || job.Spec.Gang || job.Failure.GetOutcome() == Job_SKIPPED):
		return Refuse(ErrConflict, message.StillStopping, job.Id)
	}
	// An index must never run twice at once.
	for name, indexes := range r.liveIndexes(job) {
		if slices.ContainsFunc(indexes, job.Progress[job.Spec.GroupIndex(name)].Marks.HasEnded) {
			return Refuse(ErrConflict, message.StillStopping, job.Id)
		}
	}
	for group, p := range job.Progress {
		accounted := p.Succeeded + p.live() + p.Marks.Unsuccessful() + job.Left(group)
		if !job.Spec.Gang && accounted < job.Spec.Groups[group].Count {
			return Refuse(ErrConflict, message.RetryOfOlderJob, job.Id)
		}
	}
	return nil
}

// reopened returns a job as a retry would leave it. It is abandoned if what it follows has still not succeeded.
func (r retrying) reopened(before *Job) (*Job, error) {
	after := before.edit(r.now())
	// Allocations' IDs follow from the version, so the new tries meet no claim of the old.
	after.Version, after.SpecIndex = before.Version+1, r.header.Index
	after.Outcome, after.FinishedAt, after.Failure, after.Stopped, after.Curtailed, after.Regroup = Job_UNFINISHED, 0, nil, false, false, nil
	after.Held = before.Held || before.Failure.GetHeld()
	after.Progress = slices.Clone(before.Progress)
	for group, p := range after.Progress {
		if after.Spec.Gang {
			after.Progress[group] = &Progress{Failed: p.Failed, Lost: p.Lost}
		} else if p.Marks != nil || p.Failure != nil {
			after.Progress[group] = p.retried()
		}
	}
	if before.Finished() && (before.StartTime == 0 || before.Outcome == Job_SKIPPED) {
		return after, r.awaitDependencies(nil, after, r.endingsFor(after))
	}
	return after, nil
}

func (p *Progress) retried() *Progress {
	after := copyOf(p)
	after.Failure = nil
	m := after.marker()
	m.setAll(func(index int32) byte {
		if index >= p.Next {
			return unmarked
		}
		return again
	})
	m.done()
	return after
}

func (r retrying) endingsFor(job *Job) (endings []*Ending) {
	unknown := &Spec{}
	for _, dependency := range job.Spec.Dependencies {
		id := JobID{job.Namespace, dependency.JobId}
		if _, known := r.history[id]; !known {
			r.history[id], unknown.Dependencies = nil, append(unknown.Dependencies, dependency)
		}
	}
	for _, ending := range r.Endings(job.Namespace, "", unknown, func(_, _, _ string) bool { return true }) {
		r.history[JobID{job.Namespace, ending.JobId}] = ending
	}
	for _, dependency := range job.Spec.Dependencies {
		if ending := r.history[JobID{job.Namespace, dependency.JobId}]; ending != nil {
			endings = append(endings, ending)
		}
	}
	return endings
}

// requeue puts the job at the back of its queue, unless it is still in it.
func (r retrying) requeue(before, after *Job) error {
	if _, err := r.admit(before, after); err != nil {
		return err
	}
	after.Priority = before.Priority // It was bounded for whoever set it.
	if !before.Queued() {
		after.Sequence, after.WaitedMs = r.nextSequence(), 0
	}
	r.evaluate(after, Evaluation_RETRY)
	r.putJob(before, after)
	return nil
}

// revive puts back the jobs that were skipped for want of those retried, then those that followed them, and so on.
func (r retrying) revive(retried []JobID) {
	for ; len(retried) > 0; retried = retried[1:] {
		for _, before := range slices.Collect(r.skippedFor(retried[0])) {
			after, err := r.reopened(before)
			if err == nil && after.abandoned() {
				continue // Another that it follows has yet to be retried.
			} else if err == nil {
				err = r.requeue(before, after)
			}
			if err != nil {
				r.warn(fmt.Sprintf(message.NotRevived, before.Id, err))
				continue
			}
			if r.result.Revived++; after.BatchID() != "" && retried[len(retried)-1].ID != after.BatchID() {
				retried = append(retried, JobID{after.Namespace, after.BatchID()})
			}
			retried = append(retried, after.Key())
		}
	}
}

// rememberHold keeps a job that is skipped while held from starting unasked once it is revived.
func (tx *transaction) rememberHold(job *Job) {
	if job.Held && job.Failure.GetOutcome() == Job_SKIPPED && tx.header.Format >= FormatOfOwners {
		job.Failure = copyOf(job.Failure)
		job.Failure.Held = true
	}
}
