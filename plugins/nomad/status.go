package nomad

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

// The keys of Status.details.
const (
	detailJob        = "nomad_job"
	detailNamespace  = "nomad_namespace"
	detailAllocation = "nomad_allocation"
	detailNode       = "node"
)

const forgotten = "Nomad no longer knows of it"

func detailsOf(job jobRef, a *alloc) map[string]string {
	details := map[string]string{detailJob: job.id, detailNamespace: job.namespace}
	if a != nil {
		details[detailAllocation], details[detailNode] = a.ID, a.NodeName
	}
	return details
}

// status reads an allocation's state from what Nomad says and what was ordered.
// It needs no memory of why the job was stopped, so a new leader finds the same.
func (t *tracker) status(n news) *allocator.Status {
	a := n.alloc
	status := &allocator.Status{AllocationId: t.allocation.GetId(), Details: detailsOf(t.job, a), Tasks: a.tasks()}
	switch {
	case a == nil && t.sealed && t.wasPlaced():
		status.State, status.Message, status.Details = allocator.State_STATE_LOST, forgotten, t.last.Details
	case a == nil && t.sealed:
		status.State, status.Message = allocator.State_STATE_WITHDRAWN, whyWithdrawn(n)
	case a == nil:
		status.Message = n.obstacle
	case a.ClientStatus == api.AllocClientStatusLost || a.ClientStatus == api.AllocClientStatusUnknown && t.sealed:
		status.State, status.Message = allocator.State_STATE_LOST, fmt.Sprintf("Nomad lost it on node %s: %s",
			a.NodeName, tracking.OneLine(cmp.Or(a.DesiredDescription, a.ClientDescription)))
	case a.ended():
		status.State, status.Message = t.outcome(n)
	case !a.startedAt().IsZero():
		status.State = allocator.State_STATE_RUNNING
	}
	if status.State.Final() && !t.sealed && t.mustEnd(n, time.Time{}) {
		// Nomad could still replace it, so the outcome waits until the job is sealed.
		return t.last
	}
	return status
}

func whyWithdrawn(n news) string {
	if n.stop {
		return "stopped before it started"
	}
	return cmp.Or(n.obstacle, "Nomad did not start it within the start_timeout")
}

// outcome is for an allocation that has ended on its node.
func (t *tracker) outcome(n news) (allocator.State, string) {
	a := n.alloc
	started, limit := a.startedAt(), t.allocation.GetTimeLimit()
	for _, name := range slices.Sorted(maps.Keys(a.TaskStates)) {
		task, wanted := a.TaskStates[name], a.DesiredStatus == api.AllocDesiredStatusRun
		// Nomad calls a task complete that exits with 0 when it is signalled for failing its checks.
		if end, _ := endingOf(task); task.Failed && (wanted || !cutShort(task)) || wanted && end == forRestart {
			summary, _ := describe(task)
			return allocator.State_STATE_FAILED, fmt.Sprintf("task %q %s", name, summary)
		}
	}
	interrupted := started.IsZero() || slices.ContainsFunc(slices.Collect(maps.Values(a.TaskStates)), cutShort)
	switch {
	case a.ClientStatus == api.AllocClientStatusFailed && a.DesiredStatus == api.AllocDesiredStatusRun:
		return allocator.State_STATE_FAILED, tracking.OneLine(a.ClientDescription)
	case !interrupted:
		return allocator.State_STATE_SUCCEEDED, ""
	case started.IsZero():
		return allocator.State_STATE_WITHDRAWN, whyWithdrawn(n)
	case limit != nil && time.Since(started) >= limit.AsDuration() && a.finishedAt().Add(clockSlack).Sub(started) >= limit.AsDuration():
		return allocator.State_STATE_TIMED_OUT, fmt.Sprintf("ran past its time limit of %s", limit.AsDuration())
	case n.stop:
		return allocator.State_STATE_STOPPED, "stopped"
	}
	return allocator.State_STATE_LOST, "Nomad ended it: " + tracking.OneLine(cmp.Or(a.DesiredDescription, a.ClientDescription))
}

// clockSlack allows for a node whose clock differs from this server's.
const clockSlack = time.Minute

// placementFailure says why Nomad's scheduler found no place.
func placementFailure(failures map[string]*api.AllocationMetric) string {
	var causes []string
	for _, metric := range failures {
		if metric == nil {
			continue
		}
		for dimension := range metric.DimensionExhausted {
			causes = append(causes, "the node has run out of "+dimension)
		}
		for constraint := range metric.ConstraintFiltered {
			if !strings.HasPrefix(constraint, "${node.unique.id}") {
				causes = append(causes, "the node does not meet "+strconv.Quote(constraint))
			}
		}
		for _, quota := range metric.QuotaExhausted {
			causes = append(causes, "quota is used up: "+quota)
		}
	}
	slices.Sort(causes)
	return tracking.OneLine("Nomad could not place it: " + cmp.Or(strings.Join(causes, "; "), "the node takes no work"))
}
