package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/state/message"
)

// awaitDependencies checks a job's dependencies, and notes in the job those that have not ended.
func (tx *transaction) awaitDependencies(before, job *Job, endings []*Ending) error {
	var gone map[string]Job_Outcome
	for _, dependency := range job.Spec.Dependencies {
		other := tx.Job(job.Namespace, dependency.JobId)
		outcome := other.GetOutcome()
		if other == nil {
			if gone == nil {
				gone = outcomesOf(endings)
			}
			outcome = gone[dependency.JobId]
		}
		switch {
		case dependency.JobId == job.Id:
			return Refuse(ErrInvalid, message.WaitsForItself, job.Id)
		case other == nil && outcome == Job_UNFINISHED:
			return Refuse(ErrInvalid, message.NoSuchDependency, job.Id, dependency.JobId, job.Namespace)
		case other != nil && other.IsParent():
			return Refuse(ErrInvalid, message.WaitsForParent, job.Id, other.Id)
		case job.IsParent():
			// Its children do the waiting.
		case outcome == Job_UNFINISHED:
			job.Awaiting = append(job.Awaiting, dependency)
		default:
			job.noteEnded(dependency, outcome)
		}
	}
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
				frontier = append(frontier, tx.Job(job.Namespace, dependency.JobId))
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

// afterDependency returns job as it is once a job that it awaits has ended.
func (tx *transaction) afterDependency(job, ended *Job) *Job {
	after := job.edit(tx.now())
	after.Awaiting = slices.Grow([]*Dependency(nil), len(job.Awaiting)-1)
	for _, dependency := range job.Awaiting {
		if dependency.JobId == ended.Id {
			after.noteEnded(dependency, ended.Outcome)
		} else {
			after.Awaiting = append(after.Awaiting, dependency)
		}
	}
	if after.Eligible() {
		tx.evaluate(after, Evaluation_DEPENDENCY)
	}
	return after
}

func (j *Job) noteEnded(dependency *Dependency, outcome Job_Outcome) {
	if !dependency.AnyOutcome && outcome != Job_SUCCEEDED && j.Failure.GetOutcome() != Job_SKIPPED {
		j.Failure = &Failure{Outcome: Job_SKIPPED, Message: fmt.Sprintf(message.Skipped, dependency.JobId, outcome.Phrase())}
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
