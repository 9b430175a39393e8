package state

// A job's status, in Nomad's words.
const (
	StatusPending = "pending"
	StatusRunning = "running"
	StatusDead    = "dead"
)

// Key returns the job's namespace and ID.
func (j *Job) Key() JobID { return JobID{j.Namespace, j.Id} }

func (s *Spec) hasChildren() bool { return s.Parameterized != nil || s.Periodic != nil }

// GroupIndex returns the place of the group of that name in Groups, or -1.
func (s *Spec) GroupIndex(name string) int {
	for i, group := range s.Groups {
		if group.Name == name {
			return i
		}
	}
	return -1
}

// digest returns that of a group, given by its place, or 0 if the spec has none.
func (s *Spec) digest(group int) uint64 {
	if group < len(s.Digests) {
		return s.Digests[group]
	}
	return 0
}

// IsParent reports whether the job only gives rise to children, and never runs itself.
func (j *Job) IsParent() bool { return j.ParentId == "" && j.Spec.hasChildren() }

// OnTimetable reports whether the job launches children by its timetable. It is false for nil.
func (j *Job) OnTimetable() bool {
	return j != nil && j.IsParent() && j.Spec.Periodic != nil && !j.Spec.Periodic.Disabled && !j.Stopped && !j.Held
}

// Finished reports whether the job has an outcome: nothing of it runs, and nothing more will.
func (j *Job) Finished() bool { return j.Outcome != Job_UNFINISHED }

// Status returns pending, running or dead.
func (j *Job) Status() string {
	switch {
	case j.Finished():
		return StatusDead
	case j.Live > 0 || j.IsParent():
		return StatusRunning
	}
	return StatusPending
}

// MetaValue returns one value of the job's meta, where the dispatch's overrides the spec's.
func (j *Job) MetaValue(key string) (string, bool) {
	if value, ok := lookup(j.Dispatch.GetMeta(), key); ok {
		return value, true
	}
	return lookup(j.Spec.Meta, key)
}

// Meta returns all of the job's meta.
func (j *Job) Meta() map[string]string { return Map(j.Spec.Meta, j.Dispatch.GetMeta()) }

// abandoned reports whether the rest of the job will never be placed.
func (j *Job) abandoned() bool {
	return j.Stopped || j.Curtailed || j.Failure != nil && (j.Spec.Gang || j.Failure.Outcome == Job_SKIPPED)
}

// Unplaced returns how many allocations of a group, given by its place, are still to be placed.
func (j *Job) Unplaced(group int) int32 {
	if j.abandoned() || j.IsParent() || j.Progress[group].Gate != Progress_OPEN {
		return 0
	}
	return j.Left(group)
}

// Queued reports whether the job has something left to place. It is false for nil.
func (j *Job) Queued() bool {
	// Groups are placed in order, so the last is the likeliest to have something left.
	for group := len(j.GetProgress()) - 1; group >= 0; group-- {
		if j.Unplaced(group) > 0 {
			return true
		}
	}
	return false
}

// Eligible reports whether the job is queued, not held, and waits for no other job.
func (j *Job) Eligible() bool { return j.Queued() && !j.Held && len(j.Awaiting) == 0 }

// Waited returns for how many milliseconds the job has been eligible.
func (j *Job) Waited(now int64) int64 {
	if j.Eligible() {
		return j.WaitedMs + max(0, now-j.WaitedAt)
	}
	return j.WaitedMs
}

// edit returns a copy to change, with the wait so far put by, in case the change stops its clock.
func (j *Job) edit(now int64) *Job {
	after := copyOf(j)
	after.WaitedMs, after.WaitedAt = j.Waited(now), max(now, j.WaitedAt)
	return after
}

// editProgress makes one group's progress safe to change in a job that already is.
func (j *Job) editProgress(group int) *Progress {
	j.Progress = append([]*Progress(nil), j.Progress...)
	j.Progress[group] = copyOf(j.Progress[group])
	return j.Progress[group]
}

func (j *Job) over() bool {
	if j.IsParent() {
		return j.Stopped
	}
	return j.Live == 0 && !j.Queued() && (j.abandoned() || len(j.Awaiting) == 0)
}

func (j *Job) finish(now int64) {
	j.FinishedAt, j.Awaiting, j.Held, j.ExpediteIndex = now, nil, false, 0
	switch {
	case j.Stopped:
		j.Outcome = Job_STOPPED
	case j.Failure != nil:
		j.Outcome = j.Failure.Outcome
	case j.Curtailed || j.hasStoppedIndexes():
		j.Outcome = Job_STOPPED
	default:
		j.Outcome = Job_SUCCEEDED
	}
}
