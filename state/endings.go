package state

import "slices"

// Endings returns how those of a spec's dependencies ended that have since been collected or purged.
// Without an archive it may pass over the whole history, so the leader asks before it commits.
func (v *View) Endings(namespace, id string, spec *Spec, reaches func(namespace, queue, tenant string) bool) []*Ending {
	gone := map[string]bool{}
	for _, dependency := range spec.Dependencies {
		if v.Job(namespace, dependency.JobId) == nil && v.ChildBatch(namespace, dependency.JobId) == nil {
			gone[dependency.JobId] = true
		}
	}
	var endings []*Ending
	found := func(id string, outcome Job_Outcome) {
		if gone[id] {
			endings = append(endings, &Ending{JobId: id, Outcome: outcome})
			delete(gone, id)
		}
	}
	for record := range v.latestRecords(namespace, gone) {
		if reaches(record.Namespace, record.Queue, record.Tenant) {
			found(record.JobId, record.Outcome)
		}
	}
	// The history is cut too, but an earlier version of the job remembers what it has seen.
	before := v.Job(namespace, id)
	for _, ending := range before.GetChildren().GetEndings() {
		found(ending.JobId, ending.Outcome)
	}
	if len(gone) > 0 && before != nil && !before.IsParent() && (before.StartTime != 0 || !before.abandoned()) {
		strict := map[string]bool{}
		for _, dependency := range spec.Dependencies {
			strict[dependency.JobId] = !dependency.AnyOutcome
		}
		for _, met := range before.Spec.Dependencies {
			if met.OnFailure {
				found(met.JobId, Job_FAILED)
			} else if !met.AnyOutcome || !strict[met.JobId] {
				found(met.JobId, Job_SUCCEEDED)
			}
		}
	}
	return endings
}

func outcomesOf(endings []*Ending) map[string]Job_Outcome {
	outcomes := make(map[string]Job_Outcome, len(endings))
	for _, ending := range endings {
		outcomes[ending.JobId] = ending.Outcome
	}
	return outcomes
}

// bequeathEnding tells the parents whose children are to follow a job how it ended, before it is purged.
func (tx *transaction) bequeathEnding(job *Job) {
	if tx.header.Format < FormatOfOwners {
		return
	}
	for _, parent := range slices.Collect(jobs.hot.scan(tx.txn, byPrerequisite, key(job.Namespace, job.Id))) {
		after := copyOf(parent)
		after.Children = copyOf(parent.Children)
		others := slices.DeleteFunc(slices.Clone(parent.Children.Endings), func(e *Ending) bool { return e.JobId == job.Id })
		after.Children.Endings = append(others, &Ending{JobId: job.Id, Outcome: job.Outcome})
		tx.putJob(parent, after)
	}
}
