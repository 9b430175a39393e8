package state

import (
	"strings"

	"github.com/usher/usher/state/message"
)

// BatchInfix stands between a parent's ID and a batch's name in the ID of the batch.
const BatchInfix = "/batch-"

var childBatches = &tiered[ChildBatch]{
	hot: table[ChildBatch]{name: "child_batches", key: func(b *ChildBatch) []byte { return key(b.Namespace, b.Id) }},
	place: func(b *ChildBatch) keyspace {
		if b.Unfinished > 0 {
			return notArchived
		}
		return endedBatches
	},
	keyspaces: []keyspace{endedBatches},
	codec:     protobuf((*ChildBatch).MarshalVT, (*ChildBatch).UnmarshalVT),
}

// ChildBatch returns the batch of dispatches with an ID, or nil.
func (v *View) ChildBatch(namespace, id string) *ChildBatch {
	if !strings.Contains(id, BatchInfix) { // Every new job's ID is looked for here.
		return nil
	}
	return childBatches.get(v, key(namespace, id))
}

// LatestBatch returns the last batch that an owner began under a parent, or nil.
func (v *View) LatestBatch(parent *Job, owner string) (latest *ChildBatch) {
	for batch := range childBatches.scan(v, prefixed(append(key(parent.Namespace), parent.Id+BatchInfix...))) {
		if batch.ParentId == parent.Id && batch.Owner.GetName() == owner && batch.Sequence > latest.GetSequence() {
			latest = batch
		}
	}
	return latest
}

// Outcome is that of the batch as a whole. It is UNFINISHED for nil.
func (b *ChildBatch) Outcome() Job_Outcome {
	switch {
	case b == nil || b.Unfinished > 0:
		return Job_UNFINISHED
	case b.Unsuccessful > 0:
		return Job_FAILED
	}
	return Job_SUCCEEDED
}

// BatchID is empty for a job that is in no batch, and for nil.
func (j *Job) BatchID() string {
	if j.GetDispatch().GetBatch() == "" {
		return ""
	}
	return j.ParentId + BatchInfix + j.Dispatch.Batch
}

// checkBatch keeps others out of a batch, which they could otherwise spoil or hold up.
func (tx *transaction) checkBatch(child *Job) error {
	id := child.BatchID()
	if id == "" {
		return nil
	}
	batch := tx.ChildBatch(child.Namespace, id)
	if batch == nil && tx.Job(child.Namespace, id) != nil || batch != nil && batch.Owner.GetName() != child.Owner.GetName() {
		return Refuse(ErrConflict, message.BatchTaken, id)
	}
	return nil
}

// countInBatch follows a write to the jobs. If that ends a batch, it appends a stand-in for those that wait for it.
func (tx *transaction) countInBatch(before, after *Job, ended []*Job) []*Job {
	job := after
	if after == nil {
		job = before
	}
	if job.Dispatch.GetBatch() == "" || before != nil && after != nil && before.Outcome == after.Outcome {
		return ended
	}
	id := job.BatchID()
	known := tx.ChildBatch(job.Namespace, id)
	batch := copyOf(known)
	if known == nil {
		batch = &ChildBatch{Namespace: job.Namespace, Id: id, ParentId: job.ParentId, Owner: job.Owner, Sequence: job.Sequence}
	}
	switch {
	case after == nil: // It stays counted as it ended.
		if batch.Members--; batch.Members == 0 {
			childBatches.write(tx, known, nil)
			return ended
		}
	case before == nil:
		batch.Members, batch.Total = batch.Members+1, batch.Total+1
		batch.count(after, +1)
	default:
		batch.count(before, -1)
		batch.count(after, +1)
	}
	if after.GetOutcome() != Job_UNFINISHED && batch.Unfinished == 0 {
		batch.FinishedAt = tx.now()
		ended = append(ended, &Job{Namespace: batch.Namespace, Id: id, Outcome: batch.Outcome()})
	}
	childBatches.write(tx, known, batch)
	return ended
}

func (b *ChildBatch) count(job *Job, sign int32) {
	if !job.Finished() {
		b.Unfinished += sign
	} else if job.Outcome != Job_SUCCEEDED {
		b.Unsuccessful += sign
	}
}

// awaitsRetry keeps a batch's failures from being collected sooner than its last job.
func (v *View) awaitsRetry(job *Job, expiredAt int64) bool {
	if job.Outcome == Job_SUCCEEDED || job.Dispatch.GetBatch() == "" {
		return false
	}
	batch := v.ChildBatch(job.Namespace, job.BatchID())
	return batch.Unfinished > 0 || batch.FinishedAt > expiredAt
}
