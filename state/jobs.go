package state

import (
	"iter"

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

var jobs = &tiered[Job]{
	hot: table[Job]{
		name: "jobs",
		key:  (*Job).primaryKey,
		indexes: map[string]index[Job]{
			byFinish: (*Job).finishKeys,
			bySkip:   (*Job).skipKeys,
			byParenthood: func(j *Job) [][]byte {
				if !j.IsParent() {
					return nil
				}
				return one(j.primaryKey())
			},
			byPrerequisite: func(j *Job) [][]byte {
				if !j.IsParent() || j.Finished() {
					return nil
				}
				return j.dependencyKeys()
			},
		},
	},
	place: func(j *Job) keyspace {
		switch {
		case j.IsParent():
			return notArchived
		case j.Finished():
			return finishedJobs
		case j.StartTime == 0 && j.Live == 0 && len(j.Awaiting) == 0:
			return waitingJobs
		}
		return notArchived
	},
	keyspaces: []keyspace{waitingJobs, finishedJobs},
	indexes: []archiveIndex[Job]{
		{jobsByFinish, (*Job).finishKeys},
		{jobsBySkip, (*Job).skipKeys},
		{jobsByToken, (*Job).tokenKeys},
		{unsuccessfulJobs, func(j *Job) [][]byte {
			if !j.Finished() || j.Outcome == Job_SUCCEEDED {
				return nil
			}
			return one(j.primaryKey())
		}},
		{jobsByEvaluation, func(j *Job) [][]byte {
			if j.Evaluation == nil {
				return nil
			}
			return one(j.Evaluation.idKey())
		}},
	},
	codec: codec[Job]{encodeJob, decodeJob},
}

func (j *Job) primaryKey() []byte { return key(j.Namespace, j.Id) }

func (j *Job) finishKey() []byte { return numbered(nil, uint64(j.FinishedAt), j.Serial) }

func (j *Job) finishKeys() [][]byte {
	if !j.Finished() {
		return nil
	}
	return one(j.finishKey())
}

func (j *Job) skipKeys() [][]byte {
	if j.Outcome != Job_SKIPPED || j.Stopped {
		return nil
	}
	return j.dependencyKeys()
}

func (j *Job) dependencyKeys() (keys [][]byte) {
	for _, dependency := range j.Spec.Dependencies {
		keys = append(keys, key(j.Namespace, dependency.JobId, j.Id))
	}
	return keys
}

// Job returns a job, or nil.
func (v *View) Job(namespace, id string) *Job { return jobs.get(v, key(namespace, id)) }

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
	return jobs.hot.watch(v.txn, key(namespace, id))
}

// AllNamespaces stands for every namespace in Jobs.
const AllNamespaces = "*"

// Jobs yields the jobs whose ID starts with prefix, by namespace and ID, beginning at from.
func (v *View) Jobs(namespace, prefix string, from JobID) iter.Seq[*Job] {
	return v.JobsWith(AnyOutcome, namespace, prefix, from)
}

// UnfinishedJobs is JobsWith for those that have no outcome.
func (v *View) UnfinishedJobs(namespace, prefix string) iter.Seq[*Job] {
	return v.JobsWith(NoOutcome, namespace, prefix, JobID{})
}

// Outcomes picks jobs by how they have ended.
type Outcomes int

// Each of these includes the unfinished jobs.
const (
	AnyOutcome Outcomes = iota
	NotSucceeded
	NoOutcome
)

// JobsWith is Jobs for some outcomes. It does not pass over the archived jobs that have others.
func (v *View) JobsWith(outcomes Outcomes, namespace, prefix string, from JobID) iter.Seq[*Job] {
	return scanJobs(namespace, prefix, from, func(keys span) iter.Seq[*Job] {
		if outcomes == AnyOutcome {
			return jobs.scan(v, keys)
		}
		rows := jobs.scanIn(v, keys, waitingJobs)
		if outcomes == NotSucceeded {
			rows = merge((*Job).primaryKey, rows, jobs.indexed(v, unsuccessfulJobs, keys))
		}
		return where(rows, func(job *Job) bool {
			return !job.Finished() || outcomes == NotSucceeded && job.Outcome != Job_SUCCEEDED
		})
	})
}

// UnfinishedIn yields one queue's unfinished jobs, by namespace and ID. It decodes none of another's.
func (v *View) UnfinishedIn(queue string) iter.Seq[*Job] {
	hot := where(jobs.hot.all(v.txn), func(job *Job) bool { return job.Spec.Queue == queue && !job.Finished() })
	if v.archived == nil {
		return hot
	}
	return merge((*Job).primaryKey, hot, jobs.decoded(v, v.archived.waitingIn(queue)))
}

// Followers yields the jobs of a namespace that await another. Those are never archived.
func (v *View) Followers(namespace string) iter.Seq[*Job] {
	return where(jobs.hot.scan(v.txn, primary, key(namespace)), func(job *Job) bool { return len(job.Awaiting) > 0 })
}

// Parents is Jobs for the parameterized and periodic jobs alone, and does not pass over their children.
func (v *View) Parents(namespace, prefix string, from JobID) iter.Seq[*Job] {
	return scanJobs(namespace, prefix, from, func(keys span) iter.Seq[*Job] { return jobs.hot.between(v.txn, byParenthood, keys, (*Job).primaryKey) })
}

// Timetabled yields the periodic jobs that are launching children.
func (v *View) Timetabled() iter.Seq[*Job] {
	return where(jobs.hot.scan(v.txn, byParenthood, []byte{}), (*Job).OnTimetable)
}

func scanJobs(namespace, prefix string, from JobID, scan func(span) iter.Seq[*Job]) iter.Seq[*Job] {
	resume := key(from.Namespace, from.ID)
	if namespace != AllNamespaces {
		return scan(prefixed(append(key(namespace), prefix...)).startingAt(resume))
	} else if prefix == "" {
		return scan(everything.startingAt(resume))
	}
	return func(yield func(*Job) bool) {
		// Finished jobs may outlive their namespace, so the jobs themselves say which there are.
		for next := from.Namespace; ; {
			first := take(scan(everything.startingAt([]byte(next))), 1)
			if len(first) == 0 {
				return
			}
			for job := range scanJobs(first[0].Namespace, prefix, from, scan) {
				if !yield(job) {
					return
				}
			}
			next = first[0].Namespace + "\x01"
		}
	}
}

// skippedFor yields the jobs that were skipped and were to follow one, by ID.
func (v *View) skippedFor(id JobID) iter.Seq[*Job] {
	prefix := key(id.Namespace, id.ID)
	return merge((*Job).primaryKey, jobs.hot.scan(v.txn, bySkip, prefix), jobs.indexed(v, jobsBySkip, prefixed(prefix)))
}

// finishedBetween yields the jobs that finished from one time to another, the earliest first.
func (v *View) finishedBetween(from, to int64) iter.Seq[*Job] {
	keys := upToTime(to).startingAt(numbered(nil, uint64(max(0, from))))
	return merge((*Job).finishKey, jobs.hot.between(v.txn, byFinish, keys, (*Job).finishKey), jobs.indexed(v, jobsByFinish, keys))
}

// upToTime returns the keys that start with a time no later than this.
func upToTime(at int64) span { return span{[]byte{}, numbered(nil, uint64(max(0, at+1)))} }
