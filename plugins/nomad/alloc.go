package nomad

import (
	"github.com/hashicorp/nomad/api"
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
