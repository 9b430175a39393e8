package state

import (
	"cmp"
	"iter"
	"slices"
)

// The bounds on what is learned.
const (
	maxRunTimeRows = 10_000
	maxKinds       = 64
	// A change to a loose kind may move each of an owner's waiting jobs. So it learns
	// from one run for each so many that wait, and the cost of a run stays the same.
	waitingPerSample = 64
)

var runTimes = table[RunTimes]{
	name: "run_times",
	key:  func(r *RunTimes) []byte { return key(r.Queue, r.Tenant, r.Owner) },
}

// RunTimes yields what a queue has learned of each owner's jobs.
func (v *View) RunTimes(queue string) iter.Seq[*RunTimes] {
	return runTimes.scan(v.txn, primary, key(queue))
}

// Expectation returns how long the allocations of a job's group, given by its place, are expected to run.
func (v *View) Expectation(job *Job, group int) Expectation {
	config := v.Queue(job.Spec.Queue).GetConfig()
	if config == nil {
		return Expectation{RunMs: Never}
	}
	return v.runTimesOf(config, job).Expect(config.TraitsOf(job, group))
}

func (v *View) runTimesOf(config *QueueConfig, job *Job) *RunTimes {
	return runTimes.get(v.txn, key(config.Name, config.TenantOf(job), job.Owner.GetName()))
}

// learn takes in the run of an allocation that has just ended. job is as that leaves it.
func (tx *transaction) learn(job *Job, allocation *Allocation) {
	config, group := tx.Queue(allocation.Queue).Config, job.Spec.GroupIndex(allocation.Group)
	ran := allocation.ranFor(tx.now())
	replaced := allocation.StopReason != "" && allocation.JobVersion != job.Version
	// A gang holds its room until its last member ends.
	if config.FixedRunTimes || tx.header.Format < FormatOfOwners || ran == 0 || group < 0 || replaced || job.Spec.Gang && job.Live > 0 {
		return
	}
	before, traits := tx.runTimesOf(config, job), config.TraitsOf(job, group)
	end := allocation.State()
	if !end.showsWholeRun(RunTimes_WORK_SIZE_LIMIT) && ran <= before.Expect(traits).RunMs {
		return
	}
	after := copyOf(before)
	after.Queue, after.Tenant, after.Owner, after.LearnedAt = config.Name, config.TenantOf(job), job.Owner.GetName(), tx.now()
	after.Unsampled++
	loosely := before == nil || after.Unsampled*waitingPerSample >= tx.Tenant(config.Name, after.Tenant).GetQueued()
	if loosely {
		after.Unsampled = 0
	}
	after.Kinds = before.kindsAfter(traits, ran, end, loosely)
	if before == nil && tx.runTimeRows >= maxRunTimeRows {
		tx.forgetIdlest()
	}
	tx.putRunTimes(before, after)
}

// showsWholeRun reports whether a try that ended so shows how long like jobs run, and not just the least.
// One that ran into its limit does so only for jobs that have the same limit.
func (s Allocation_State) showsWholeRun(likeness RunTimes_Likeness) bool {
	return s == Allocation_SUCCEEDED || s == Allocation_TIMED_OUT && likeness != RunTimes_WORK && likeness != RunTimes_OWNER
}

// ranFor returns 0 for an allocation that is not known to have started.
func (a *Allocation) ranFor(now int64) int64 {
	// The engine's own times hold even if its report was late.
	first, last := int64(Never), int64(0)
	for _, task := range a.Status.GetTasks() {
		if task.StartTime != 0 {
			first, last = min(first, task.StartTime), max(last, task.FinishTime)
		}
	}
	switch state := a.State(); {
	case state == Allocation_LOST || state == Allocation_WITHDRAWN: // When it ceased to run, nobody saw.
		return 0
	case last >= first:
		return max(1, (last-first)/1e6)
	case a.StartedAt != 0 || state == Allocation_SUCCEEDED || state == Allocation_TIMED_OUT:
		return max(1, now-a.Since())
	}
	return 0
}

// kindsAfter returns the kinds once a run is known, with those of its traits in front. The receiver may be nil.
func (r *RunTimes) kindsAfter(traits Traits, ran int64, end Allocation_State, loosely bool) []*RunTimes_Kind {
	kinds := make([]*RunTimes_Kind, 0, min(maxKinds, len(r.GetKinds())+len(traits.keys)))
	for likeness, key := range traits.keys {
		kind, whole := r.kind(key), end.showsWholeRun(RunTimes_Likeness(likeness))
		if key != 0 && (loosely || key == traits.Key()) && (whole || kind == nil || ran > kind.expect(traits.limit).RunMs) {
			earlier := kind.GetRunMs()
			runs := slices.Concat([]int64{ran}, earlier[:min(len(earlier), runsKept-1)])
			// A try that was cut short must not push the longer run out of the mean, and so lower it.
			if !whole && len(runs) > runsAveraged && runs[1] < runs[2] {
				runs[1], runs[2] = runs[2], runs[1]
			}
			kind = &RunTimes_Kind{Key: key, Likeness: RunTimes_Likeness(likeness), RunMs: runs}
		}
		if kind != nil {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range r.GetKinds() {
		if len(kinds) < maxKinds && kind.Key != traits.keys[kind.Likeness] {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// forgetIdlest drops a tenth of the rows at once, which spares the table an index by time.
func (tx *transaction) forgetIdlest() {
	rows := slices.Collect(runTimes.all(tx.txn))
	slices.SortStableFunc(rows, func(a, b *RunTimes) int { return cmp.Compare(a.LearnedAt, b.LearnedAt) })
	for _, row := range rows[:len(rows)/10] {
		tx.putRunTimes(row, nil)
	}
}

func (tx *transaction) forgetRunTimes(queue string) {
	for _, row := range slices.Collect(tx.RunTimes(queue)) {
		tx.putRunTimes(row, nil)
	}
}

func (tx *transaction) putRunTimes(before, after *RunTimes) {
	if after == nil {
		runTimes.remove(tx.txn, before)
		tx.runTimeRows--
	} else if runTimes.put(tx.txn, after); before == nil {
		tx.runTimeRows++
	}
	tx.changes.RunTimes = append(tx.changes.RunTimes, Change[RunTimes]{before, after})
}
