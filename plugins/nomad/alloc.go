package nomad

import (
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/internal/tracking"
)

// alloc is a Nomad allocation, as both lists and events give it.
type alloc struct {
	ID, Namespace, JobID, NodeID, NodeName string
	AllocatedResources                     *api.AllocatedResources
	DesiredStatus, DesiredDescription      string
	DesiredTransition                      api.DesiredTransition
	ClientStatus, ClientDescription        string
	TaskStates                             map[string]*api.TaskState
	CreateIndex, ModifyIndex               uint64
	ModifyTime                             int64
}

func (a *alloc) job() jobRef { return jobRef{a.Namespace, a.JobID} }

// ended reports whether Nomad counts the allocation's room as free.
func (a *alloc) ended() bool {
	return a.ClientStatus == api.AllocClientStatusComplete || a.ClientStatus == api.AllocClientStatusFailed ||
		a.ClientStatus == api.AllocClientStatusLost
}

// startedAt is when the first task started, or zero.
func (a *alloc) startedAt() (first time.Time) {
	if a == nil {
		return first
	}
	for _, task := range a.TaskStates {
		first = tracking.Earliest(first, task.StartedAt)
	}
	return first
}

// finishedAt is when the last task ended, or zero.
func (a *alloc) finishedAt() (last time.Time) {
	for _, task := range a.TaskStates {
		if at := lastFinish(task); at.After(last) {
			last = at
		}
	}
	return last
}
