package state

import "iter"

// collectBatch bounds the rows that one entry removes, and so how long it holds up others.
const collectBatch = 1024

// negligibleUsage is one MHz for one second.
const negligibleUsage = 1

// Collectable reports whether the command would remove anything at now, which
// spares an idle cluster the entry.
func (v *View) Collectable(bounds *Collect, now int64) bool {
	return len(take(v.expiredJobs(bounds, now), 1)) > 0 || len(take(v.retiredBy(now-bounds.ThresholdMs), 1)) > 0 ||
		len(take(v.forgottenTenants(now), 1)) > 0 || v.expiredRecords(bounds, now) > 0 || len(v.header.Purged) > 0 ||
		v.receiptsExpired(now) // Any entry lets them go, but after a flood none may come.
}

func (c *Command_Collect) apply(tx *transaction) (*Result, error) {
	room := collectBatch
	for len(tx.header.Purged) > 0 && room > 0 {
		if room -= tx.removeEnded(tx.header.Purged[0], room); room > 0 {
			tx.header.Purged = tx.header.Purged[1:]
		}
	}
	room -= tx.removeExpiredJobs(c.Collect, room)
	for _, evaluation := range take(tx.retiredBy(tx.now()-c.Collect.ThresholdMs), room) {
		evaluations.write(tx, evaluation, nil)
		tx.evaluationIDs.remove(evaluation.Id)
		tx.header.JobsIndex = tx.header.Index
		room--
	}
	for _, tenant := range take(tx.forgottenTenants(tx.now()), room) {
		tx.putTenant(tenant, nil)
		room--
	}
	expired := tx.expiredRecords(c.Collect, tx.now())
	tx.header.RecordsDropped += uint64(expired)
	tx.cutHotRecords(tx.header.RecordsDropped)
	return &Result{Count: int32(collectBatch - room + expired)}, nil
}

// removeEnded removes some of a job's allocations that have ended, and returns how many.
func (tx *transaction) removeEnded(serial uint64, limit int) int {
	var ended []*Allocation
	for allocation := range tx.JobAllocations(&Job{Serial: serial}) {
		if len(ended) == limit {
			break
		} else if !allocation.Live() {
			ended = append(ended, allocation)
		}
	}
	for _, allocation := range ended {
		tx.putAllocation(allocation, nil)
	}
	return len(ended)
}

// removeExpiredJobs returns how many rows went. It reads them all first, since a read between two writes makes the second slow.
func (tx *transaction) removeExpiredJobs(bounds *Collect, limit int) int {
	var expired []*Job
	var theirs []*Allocation
	for job := range tx.expiredJobs(bounds, tx.now()) {
		if theirs = append(theirs, take(tx.JobAllocations(job), limit-len(expired)-len(theirs))...); len(expired)+len(theirs) == limit {
			break // The job goes once the last of its allocations has.
		}
		expired = append(expired, job)
	}
	for _, allocation := range theirs {
		tx.putAllocation(allocation, nil)
	}
	for _, job := range expired {
		tx.putJob(job, nil)
		tx.evaluationIDs.remove(job.Evaluation.GetId())
	}
	return len(expired) + len(theirs)
}

func (v *View) expiredJobs(bounds *Collect, now int64) iter.Seq[*Job] {
	from, until := bounds.JobsFrom, now-bounds.ThresholdMs
	if v.header.Format < FormatOfArchive {
		from = 0 // Older servers do not read it.
	}
	return where(v.finishedBetween(from, until), func(job *Job) bool { return !v.stillNeeded(job) && !v.awaitsRetry(job, until) })
}

// SkipKeptJobs raises the bounds' JobsFrom past the expired jobs that must stay. There may be very many, and the FSM would read them for every entry.
func (v *View) SkipKeptJobs(bounds *Collect, now int64) {
	for job := range v.expiredJobs(bounds, now) {
		bounds.JobsFrom = job.FinishedAt
		return
	}
	bounds.JobsFrom = max(bounds.JobsFrom, now-bounds.ThresholdMs+1)
}

// stillNeeded holds for a stopped parent with children to count, and for a job
// whose outcome decides the fate of some parent's children to come.
func (v *View) stillNeeded(job *Job) bool {
	return job.Children.GetPending()+job.Children.GetRunning() > 0 ||
		len(take(jobs.hot.scan(v.txn, byPrerequisite, key(job.Namespace, job.Id)), 1)) > 0
}

func (v *View) forgottenTenants(now int64) iter.Seq[*Tenant] {
	return func(yield func(*Tenant) bool) {
		for queue := range v.Queues() {
			for tenant := range v.TenantRows(queue.Config.Name) {
				// What a budget has spent or been granted does not decay.
				idle := tenant.Queued == 0 && tenant.Running == 0 && !tenant.Balance.budgeted()
				if idle && tenant.Usage(queue.Config, now) < negligibleUsage && !yield(tenant) {
					return
				}
			}
		}
	}
}

// Discard removes a finished job and its allocations at once, for a caller that keeps no past.
// Rows that come and go within one batch never reach the indexes, which is most of their cost.
func (b Batch) Discard(job *Job, theirs []*Allocation) {
	for _, allocation := range theirs {
		b.tx.putAllocation(b.tx.Allocation(allocation.Id), nil)
	}
	b.tx.putJob(job, nil)
	b.tx.evaluationIDs.remove(job.Evaluation.GetId())
}
