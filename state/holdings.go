package state

const (
	// waitBytes is about what a dependency costs if no other job waits for the same. Otherwise it is less.
	waitBytes = 256
	// groupBytes is what even a child spends on each group of the spec that it shares.
	groupBytes = 8
)

// JobDataBytes returns the size of what submitters have put in the unfinished jobs, as max_job_data_mb counts it.
// A parent's spec counts here for as long as any job shares it, since it stays in memory.
func (v *View) JobDataBytes() int64 {
	if v.header.Format < FormatOfArchive {
		return v.jobDataBytes
	}
	return v.jobDataBytes - v.finishedDataBytes
}

// FinishedDataBytes is the same for the finished jobs and max_finished_data_mb.
func (v *View) FinishedDataBytes() int64 { return v.jobDataBytes - v.JobDataBytes() }

// countHoldings follows a write to the jobs. The counts follow from the rows alone, so a restored server has the same.
func (tx *transaction) countHoldings(before, after *Job) {
	sameData := before != nil && after != nil && before.Spec == after.Spec && before.Dispatch == after.Dispatch && before.Finished() == after.Finished()
	tx.hold(before, -1, sameData)
	tx.hold(after, +1, sameData)
}

func (tx *transaction) hold(job *Job, sign int32, sameData bool) {
	if job == nil {
		return
	}
	tx.unfinished.count(job, sign)
	if job.activeParent() {
		tx.parentCount += sign
	}
	size := waitBytes * len(job.Awaiting)
	if !sameData {
		own := job.Dispatch.SizeVT() + groupBytes*len(job.Spec.Groups)
		if !job.Spec.hasChildren() {
			own += job.Spec.SizeVT()
		} else if tx.specUsers.count(job.Spec, sign) {
			size += job.Spec.SizeVT()
		}
		if size += own; job.Finished() {
			tx.finishedDataBytes += int64(sign) * int64(own)
		}
	}
	tx.jobDataBytes += int64(sign) * int64(size)
}

// activeParent is false for nil.
func (j *Job) activeParent() bool { return j != nil && j.IsParent() && !j.Finished() }

// specUsers counts the jobs that share each version of a parent's spec, which its children keep alive.
type specUsers map[*Spec]int32

// count reports whether the user is the first to come or the last to go.
func (users specUsers) count(spec *Spec, sign int32) bool {
	was := users[spec]
	if users[spec] = was + sign; was+sign == 0 {
		delete(users, spec)
	}
	return was == 0 || was+sign == 0
}
