package state

import "iter"

const byLiveness = "live"

var allocations = &tiered[Allocation]{
	hot: table[Allocation]{
		name: "allocations",
		key:  (*Allocation).key,
		indexes: map[string]index[Allocation]{
			byLiveness: func(a *Allocation) [][]byte {
				if !a.Live() {
					return nil
				}
				return one(numbered(key(a.Queue), a.JobSerial, a.Sequence))
			},
		},
	},
	place: func(a *Allocation) keyspace {
		if a.Live() {
			return notArchived
		}
		return endedAllocations
	},
	keyspaces: []keyspace{endedAllocations},
	indexes:   []archiveIndex[Allocation]{{allocationsByID, func(a *Allocation) [][]byte { return one(a.idKey()) }}},
	codec:     protobuf((*Allocation).MarshalVT, (*Allocation).UnmarshalVT),
}

func (a *Allocation) idKey() []byte { return []byte(a.Id) }

func (a *Allocation) key() []byte { return numbered(nil, a.JobSerial, a.Sequence) }

// State returns where the allocation stands.
func (a *Allocation) State() Allocation_State { return a.Status.GetState() }

// Live reports whether the allocation still holds its resources. It is false for nil.
func (a *Allocation) Live() bool { return a != nil && a.State() <= Allocation_RUNNING }

// ExitCode returns the first exit code among the tasks that is not 0, or else 0.
func (a *Allocation) ExitCode() int32 {
	for _, task := range a.Status.GetTasks() {
		if task.ExitCode != 0 {
			return task.ExitCode
		}
	}
	return 0
}

// Allocation returns an allocation, or nil.
func (v *View) Allocation(id string) *Allocation {
	if allocation := v.allocationIDs.get(id); allocation != nil {
		return allocation
	}
	return allocations.lookUp(v, allocationsByID, []byte(id))
}

// WatchAllocation returns a channel that closes once the allocation has changed, or may have appeared.
func (v *View) WatchAllocation(id string) <-chan struct{} {
	if allocation := v.Allocation(id); allocation != nil {
		return allocations.hot.watch(v.txn, allocation.key())
	}
	return v.outdated
}

// Allocations yields the allocations whose ID starts with prefix, by ID, beginning at from.
func (v *View) Allocations(prefix, from string) iter.Seq[*Allocation] {
	keys := prefixed([]byte(prefix)).startingAt([]byte(from))
	return merge((*Allocation).idKey, v.allocationIDs.scan(prefix, from), allocations.indexed(v, allocationsByID, keys))
}

// JobAllocations yields a job's allocations, in the order of their placement.
func (v *View) JobAllocations(job *Job) iter.Seq[*Allocation] {
	return v.JobAllocationsFrom(job, 0)
}

// JobAllocationsFrom is JobAllocations from a sequence number on.
func (v *View) JobAllocationsFrom(job *Job, sequence uint64) iter.Seq[*Allocation] {
	return allocations.scan(v, span{numbered(nil, job.Serial, sequence), numbered(nil, job.Serial+1)})
}

// LiveAllocations yields a queue's live allocations.
func (v *View) LiveAllocations(queue string) iter.Seq[*Allocation] {
	return allocations.hot.scan(v.txn, byLiveness, key(queue))
}

// JobOf returns the job that an allocation belongs to, or nil once that has been purged.
func (v *View) JobOf(allocation *Allocation) *Job {
	if job := v.Job(allocation.Namespace, allocation.JobId); job.GetSerial() == allocation.JobSerial {
		return job
	}
	return nil
}

// LiveAllocationsOf yields those of one job that hold resources.
func (v *View) LiveAllocationsOf(job *Job) iter.Seq[*Allocation] {
	return allocations.hot.scan(v.txn, byLiveness, numbered(key(job.Spec.Queue), job.Serial))
}

// OldestLiveAllocation returns the first placed of a job's live allocations, or nil.
func (v *View) OldestLiveAllocation(job *Job) *Allocation {
	for allocation := range v.LiveAllocationsOf(job) {
		return allocation
	}
	return nil
}

func (v *View) hasLiveAllocations(queue string) bool {
	return len(take(v.LiveAllocations(queue), 1)) > 0
}

func (tx *transaction) putAllocation(before, after *Allocation) {
	if after == nil {
		tx.allocationIDs.remove(before.Id)
	} else {
		after.ModifyIndex, after.ModifyTime = tx.header.Index, tx.wall
		tx.allocationIDs.put(after)
	}
	allocations.write(tx, before, after)
	tx.header.AllocationsIndex = tx.header.Index
	tx.changes.Allocations = append(tx.changes.Allocations, Change[Allocation]{before, after})
}
