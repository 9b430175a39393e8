package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/state/message"
)

// awaitDependencies checks a job's dependencies, and notes in the job those that have not ended.
func (tx *transaction) awaitDependencies(before, job *Job, endings []*Ending) error {
	var gone map[string]Job_Outcome
	var watched *Ending
	for _, dependency := range job.Spec.Dependencies {
		other := tx.Job(job.Namespace, dependency.JobId)
		outcome, batch := other.GetOutcome(), tx.ChildBatch(job.Namespace, dependency.JobId)
		if batch != nil {
			outcome = batch.Outcome()
		} else if other == nil {
			if gone == nil {
				gone = outcomesOf(endings)
			}
			outcome = gone[dependency.JobId]
		}
		switch {
		case dependency.JobId == job.Id:
			return Refuse(ErrInvalid, message.WaitsForItself, job.Id)
		case batch != nil && job.IsParent():
			return Refuse(ErrInvalid, message.ParentFollowsBatch, job.Id, batch.Id)
		case other == nil && batch == nil && outcome == Job_UNFINISHED:
			return Refuse(ErrInvalid, message.NoSuchDependency, job.Id, dependency.JobId, job.Namespace)
		case other != nil && other.IsParent():
			return Refuse(ErrInvalid, message.WaitsForParent, job.Id, other.Id)
		case job.IsParent():
			// Its children do the waiting.
		case outcome == Job_UNFINISHED:
			job.Awaiting = append(job.Awaiting, dependency)
		case !dependency.OnFailure:
			job.noteEnded(dependency, outcome)
		case watched == nil || outcome != Job_SUCCEEDED:
			watched = &Ending{JobId: dependency.JobId, Outcome: outcome}
		}
	}
	job.noteWatched(watched)
	// Nothing can be waiting for a job that is new.
	if before != nil {
		if path := tx.cycleThrough(job); path != nil {
			return Refuse(ErrInvalid, message.Cycle, describeCycle(path))
		}
	}
	return nil
}

// describeCycle leaves out the middle of a long path.
func describeCycle(path []string) string {
	const shown, link = 3, " waits for "
	if len(path) <= 2*shown+2 {
		return strings.Join(path, link)
	}
	return fmt.Sprintf(message.LongCycle, strings.Join(path[:shown], link), len(path)-2*shown, strings.Join(path[len(path)-shown:], link))
}

// cycleThrough returns the IDs along a path by which job would wait for itself, or nil.
func (tx *transaction) cycleThrough(job *Job) []string {
	reachedFrom := map[string]string{}
	for frontier := []*Job{job}; len(frontier) > 0; frontier = frontier[1:] {
		for _, dependency := range frontier[0].Awaiting {
			if _, seen := reachedFrom[dependency.JobId]; seen {
				continue
			}
			reachedFrom[dependency.JobId] = frontier[0].Id
			if dependency.JobId != job.Id {
				frontier = append(frontier, tx.awaited(job.Namespace, dependency.JobId))
				continue
			}
			path := []string{job.Id}
			for id := frontier[0].Id; id != job.Id; id = reachedFrom[id] {
				path = append(path, id)
			}
			path = append(path, job.Id)
			slices.Reverse(path)
			return path
		}
	}
	return nil
}

// awaited returns a job or, for a batch, a stand-in that waits for whatever its members may.
func (tx *transaction) awaited(namespace, id string) *Job {
	if batch := tx.ChildBatch(namespace, id); batch != nil {
		return &Job{Id: id, Awaiting: tx.Job(namespace, batch.ParentId).GetSpec().GetDependencies()}
	}
	return cmp.Or(tx.Job(namespace, id), &Job{Id: id})
}

// afterDependency returns job as it is once a job that it awaits has ended.
func (tx *transaction) afterDependency(job, ended *Job) *Job {
	after := job.edit(tx.now())
	after.Awaiting = slices.Grow([]*Dependency(nil), len(job.Awaiting)-1)
	var watched *Ending
	for _, dependency := range job.Awaiting {
		switch {
		case dependency.JobId != ended.Id:
			after.Awaiting = append(after.Awaiting, dependency)
		case dependency.OnFailure:
			watched = &Ending{JobId: ended.Id, Outcome: ended.Outcome}
		default:
			after.noteEnded(dependency, ended.Outcome)
		}
	}
	if after.noteWatched(watched); after.Eligible() {
		tx.evaluate(after, Evaluation_DEPENDENCY)
	}
	return after
}

func (j *Job) noteEnded(dependency *Dependency, outcome Job_Outcome) {
	if !dependency.AnyOutcome && outcome != Job_SUCCEEDED {
		j.skip(fmt.Sprintf(message.Skipped, dependency.JobId, outcome.Phrase()))
	}
}

// noteWatched takes the end, if there is one, of a job whose failure this one is for.
func (j *Job) noteWatched(ended *Ending) {
	switch {
	case ended == nil:
	case ended.Outcome != Job_SUCCEEDED:
		j.Awaiting = slices.DeleteFunc(j.Awaiting, (*Dependency).GetOnFailure)
	case !slices.ContainsFunc(j.Awaiting, (*Dependency).GetOnFailure):
		j.skip(fmt.Sprintf(message.NoFailure, ended.JobId))
	}
}

func (j *Job) skip(why string) {
	if j.Failure.GetOutcome() != Job_SKIPPED {
		j.Failure = &Failure{Outcome: Job_SKIPPED, Message: why}
	}
}

// Phrase completes the sentence "the job ...".
func (o Job_Outcome) Phrase() string {
	switch o {
	case Job_SUCCEEDED:
		return "succeeded"
	case Job_FAILED:
		return "failed"
	case Job_TIMED_OUT:
		return "timed out"
	case Job_STOPPED:
		return "was stopped"
	case Job_SKIPPED:
		return "was skipped"
	}
	return "has not finished"
}
