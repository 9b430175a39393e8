package state

// putJob is the one way to write a job, so that what follows from a job's
// state never falls behind it: its outcome, its tenant's and parent's counts,
// its record, and the jobs that wait for it.
func (tx *transaction) putJob(before, after *Job) {
	// A list, not recursion: a chain of dependencies can be any length.
	for pending := tx.writeJob(before, after, nil); len(pending) > 0; {
		ended := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for _, id := range tx.dependents.of(ended) {
			dependent := tx.Job(ended.Namespace, id)
			pending = tx.writeJob(dependent, tx.afterDependency(dependent, ended), pending)
		}
	}
}

// writeJob appends the job to ended if this write ends it.
func (tx *transaction) writeJob(before, after *Job, ended []*Job) []*Job {
	if after != nil {
		after.ModifyIndex = tx.header.Index
		if tx.openStages(before, after); !after.Finished() && after.over() {
			tx.rememberHold(after)
			after.finish(tx.now())
			tx.record(after)
			tx.notifyOfEnd(after)
			ended = append(ended, after)
		}
	}
	if wasArchived := jobs.write(tx, before, after); wasArchived && after != nil {
		// The archive's indexes no longer lead to it.
		if tx.idempotency.note(nil, after); after.Evaluation != nil {
			tx.evaluationIDs.put(after.Evaluation)
		}
	}
	tx.header.JobsIndex = tx.header.Index
	tx.changes.Jobs = append(tx.changes.Jobs, Change[Job]{before, after})
	tx.idempotency.note(before, after)
	tx.countHoldings(before, after)
	tx.dependents.note(before, after)
	tx.countInTenant(before, after)
	tx.countInParent(before, after)
	return tx.countInBatch(before, after, ended)
}

func (tx *transaction) countInTenant(before, after *Job) {
	var was, is [2]string
	if before.Queued() {
		was = [2]string{before.Spec.Queue, tx.Queue(before.Spec.Queue).Config.TenantOf(before)}
	}
	if after.Queued() {
		is = [2]string{after.Spec.Queue, tx.Queue(after.Spec.Queue).Config.TenantOf(after)}
	}
	if was == is {
		return
	}
	if before.Queued() {
		tx.countQueued(was[0], was[1], -1)
	}
	if after.Queued() {
		tx.countQueued(is[0], is[1], +1)
	}
}

func (tx *transaction) countInParent(before, after *Job) {
	// Collecting a child leaves it counted as dead.
	if after == nil || after.ParentId == "" || before != nil && before.Status() == after.Status() {
		return
	}
	if tx.tally != nil {
		*tx.tally.children.counter(after.Status())++
		return
	}
	parent := tx.Job(after.Namespace, after.ParentId)
	// A parent that was purged and registered again does not count the old children.
	if parent == nil || !parent.IsParent() || parent.Serial > after.Serial {
		return
	}
	counted := copyOf(parent)
	counted.Children = copyOf(parent.Children)
	if before != nil {
		*counted.Children.counter(before.Status())--
	}
	*counted.Children.counter(after.Status())++
	tx.writeJob(parent, counted, nil)
}

func (c *Children) counter(status string) *int64 {
	switch status {
	case StatusPending:
		return &c.Pending
	case StatusRunning:
		return &c.Running
	}
	return &c.Dead
}
