package state

import (
	"slices"

	"github.com/usher/usher/state/message"
)

var stopReasons = []string{
	StopCause_STOP_JOB_STOPPED: message.JobStopped, StopCause_STOP_JOB_UPDATED: message.JobUpdated,
	StopCause_STOP_GANG_FAILED: message.GangMemberFailed, StopCause_STOP_INDEX_STOPPED: message.IndexStopped,
}

// Cause returns why the allocation was ordered to stop, if it was. Format 1 kept only the words.
func (a *Allocation) Cause() StopCause {
	if a.StopCause != StopCause_STOP_NONE {
		return a.StopCause
	}
	return StopCause(max(0, slices.Index(stopReasons, a.StopReason)))
}

// stopAllocations orders a stop of the job's live allocations for which unwanted holds. One that
// is being preempted then does not come back. Those of an earlier version in another queue were stopped when it moved.
func (tx *transaction) stopAllocations(job *Job, cause StopCause, unwanted func(*Allocation) bool) {
	var stopping []*Allocation
	for allocation := range tx.LiveAllocationsOf(job) {
		if (allocation.StopReason == "" || allocation.StopCause == StopCause_STOP_PREEMPTED) && (unwanted == nil || unwanted(allocation)) {
			stopping = append(stopping, allocation)
		}
	}
	for _, before := range stopping {
		after := copyOf(before)
		if after.StopReason = stopReasons[cause]; tx.header.Format >= FormatOfOwners {
			after.StopCause = cause
		}
		if tx.putAllocation(before, after); after.Nomination != nil {
			tx.unwantedNominees = append(tx.unwantedNominees, after.Id)
		}
	}
}
