package state

import (
	"bytes"
	"iter"
	"strings"

	"github.com/usher/usher/state/message"
)

// JobID names a job. Unlike a JobKey it can be compared and used as a map's key.
type JobID struct{ Namespace, ID string }

// A waiting job stands in the primary index alone.
const (
	byFinish     = "finish"
	byParenthood = "parents"
	// byPrerequisite holds parents by the jobs that their children are to wait for.
	byPrerequisite = "prerequisites"
	// bySkip holds skipped jobs by those that they were to follow, whose retry may revive them.
	bySkip = "skipped"
)

var jobs = table[Job]{
	name: "jobs",
	key:  func(j *Job) []byte { return key(j.Namespace, j.Id) },
	indexes: map[string]index[Job]{
		byFinish: func(j *Job) [][]byte {
			if !j.Finished() {
				return nil
			}
			return one(numbered(nil, uint64(j.FinishedAt), j.Serial))
		},
		byParenthood: func(j *Job) [][]byte {
			if !j.IsParent() {
				return nil
			}
			return one(key(j.Namespace, j.Id))
		},
		byPrerequisite: func(j *Job) [][]byte {
			if !j.IsParent() || j.Finished() {
				return nil
			}
			return j.dependencyKeys()
		},
		bySkip: func(j *Job) [][]byte {
			if j.Outcome != Job_SKIPPED || j.Stopped {
				return nil
			}
			return j.dependencyKeys()
		},
	},
}

func (j *Job) dependencyKeys() (keys [][]byte) {
	for _, dependency := range j.Spec.Dependencies {
		keys = append(keys, key(j.Namespace, dependency.JobId, j.Id))
	}
	return keys
}

// Job returns a job, or nil.
func (v *View) Job(namespace, id string) *Job { return jobs.get(v.txn, key(namespace, id)) }

// FindJob is Job with an error for the user.
func (v *View) FindJob(namespace, id string) (*Job, error) {
	if job := v.Job(namespace, id); job != nil {
		return job, nil
	}
	return nil, Refuse(ErrNotFound, message.NoSuchJob, id, namespace)
}

// WatchJob returns a channel that closes once the job has changed or appeared.
// A change of state in any of its allocations changes the job too.
func (v *View) WatchJob(namespace, id string) <-chan struct{} {
	return jobs.watch(v.txn, key(namespace, id))
}

// AllNamespaces stands for every namespace in Jobs.
const AllNamespaces = "*"

// Jobs yields the jobs whose ID starts with prefix, by namespace and ID, beginning at from.
func (v *View) Jobs(namespace, prefix string, from JobID) iter.Seq[*Job] {
	return v.scanJobs(primary, namespace, prefix, from)
}

// Parents is Jobs for the parameterized and periodic jobs alone, and does not pass over their children.
func (v *View) Parents(namespace, prefix string, from JobID) iter.Seq[*Job] {
	return v.scanJobs(byParenthood, namespace, prefix, from)
}

// Timetabled yields the periodic jobs that are launching children.
func (v *View) Timetabled() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		for job := range jobs.scan(v.txn, byParenthood, []byte{}) {
			if job.OnTimetable() && !yield(job) {
				return
			}
		}
	}
}

func (v *View) scanJobs(index, namespace, prefix string, from JobID) iter.Seq[*Job] {
	if namespace != AllNamespaces {
		start := append(key(namespace), prefix...)
		if resume := key(from.Namespace, from.ID); bytes.Compare(resume, start) > 0 {
			start = resume
		}
		return jobs.scanFrom(v.txn, index, start, func(job *Job) bool {
			return job.Namespace == namespace && strings.HasPrefix(job.Id, prefix)
		})
	}
	return func(yield func(*Job) bool) {
		// Finished jobs may outlive their namespace, so the jobs themselves say which there are.
		for next := from.Namespace; ; {
			first := take(jobs.scanFrom(v.txn, index, []byte(next), func(*Job) bool { return true }), 1)
			if len(first) == 0 {
				return
			}
			for job := range v.scanJobs(index, first[0].Namespace, prefix, from) {
				if !yield(job) {
					return
				}
			}
			next = first[0].Namespace + "\x01"
		}
	}
}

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
	if after == nil {
		jobs.remove(tx.txn, before)
	} else {
		after.ModifyIndex = tx.header.Index
		if tx.openStages(before, after); !after.Finished() && after.over() {
			tx.rememberHold(after)
			after.finish(tx.now())
			tx.record(after)
			tx.notifyOfEnd(after)
			ended = append(ended, after)
		}
		jobs.put(tx.txn, after)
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
