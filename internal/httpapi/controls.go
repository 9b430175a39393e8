package httpapi

import (
	"cmp"
	"fmt"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// controls serves the routes that stop and steer jobs.
type controls struct{ server *leader.Server }

func (c *controls) stopJob(r *request) (any, error) {
	result, err := r.commit(c.server, &state.Command{Action: &state.Command_StopJobs{
		StopJobs: &state.StopJobs{Jobs: []*state.JobKey{r.jobKey()}, Purge: r.flag("purge")},
	}})
	if err != nil {
		return nil, err
	}
	return &nomad.JobDeregisterResponse{EvalID: result.EvaluationId, EvalCreateIndex: result.Index, JobModifyIndex: result.Version}, nil
}

func (c *controls) stopWaiting(r *request) (any, error) {
	var body api.StopRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	waiting := leader.Selection{Queue: cmp.Or(body.Queue, r.param("node_pool")), Tenant: body.Tenant, Owner: body.User, Running: body.Running}
	switch {
	case body.Parent != "":
		if err := cmp.Or(r.caller().CheckNamespace(r.namespace()), r.checkParent(r.namespace(), body.Parent)); err != nil {
			return nil, err
		}
		waiting.Namespace, waiting.ParentID = r.namespace(), body.Parent
	case body.Tenant != "":
		waiting.Queue = cmp.Or(waiting.Queue, defaultQueue)
	case body.User == "":
		return nil, invalid("say whose waiting jobs to stop, with Tenant, User or Parent")
	}
	r.entry.Namespace, r.entry.Job, r.entry.Queue, r.entry.Tenant = waiting.Namespace, waiting.ParentID, waiting.Queue, waiting.Tenant
	r.entry.Owner = waiting.Owner
	if own := r.token.GetTenant(); own != "" && cmp.Or(waiting.Tenant, own) != own {
		return nil, denied("the token is for tenant %q, not %.256q", own, waiting.Tenant)
	}
	if err := r.caller().CheckQueue(waiting.Queue); err != nil && waiting.Queue != "" {
		return nil, err
	}
	stopped, err := c.server.StopSelected(r.Context(), waiting)
	r.entry.Detail = fmt.Sprintf("%d stopped", stopped.Jobs)
	if err != nil {
		return nil, err
	}
	if stopped.Denied > 0 && stopped.Jobs+len(stopped.Left) == 0 {
		return nil, denied("all %d of those jobs belong to others: ask them or an admin to stop them", stopped.Denied)
	}
	r.setIndex(r.store.View().Header().Index)
	result := &api.StopResult{Stopped: stopped.Jobs, Denied: stopped.Denied, RunningJobs: len(stopped.Left)}
	for _, job := range stopped.Left {
		result.RunningAllocations += int(job.Live)
	}
	return result, nil
}

// checkParent keeps a misspelt parent from passing for one with no waiting children.
func (r *request) checkParent(namespace, id string) error {
	view := r.store.View()
	// Children outlive a parent that was purged.
	for child := range view.Jobs(namespace, id+"/", state.JobID{}) {
		if child.ParentId == id {
			return nil
		}
	}
	job, err := view.FindJob(namespace, id)
	if err == nil && !job.IsParent() {
		return invalid("job %q is neither parameterized nor periodic, so it has no children: stop it by its ID", id)
	}
	return err
}

func (c *controls) holdJob(r *request) (any, error) { return c.setHeld(r, true) }

func (c *controls) releaseJob(r *request) (any, error) { return c.setHeld(r, false) }

func (c *controls) setHeld(r *request, held bool) (any, error) {
	return c.changeJob(r, &state.Command{Action: &state.Command_HoldJob{HoldJob: &state.HoldJob{Job: r.jobKey(), Held: held}}})
}

func (c *controls) setPriority(r *request) (any, error) {
	var body api.PriorityRequest
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	r.entry.Detail = fmt.Sprintf("priority %d", body.Priority)
	if err := jobspec.CheckPriority(body.Priority); err != nil {
		return nil, invalid("%v", err)
	}
	return c.changeJob(r, &state.Command{Action: &state.Command_SetPriority{
		SetPriority: &state.SetPriority{Job: r.jobKey(), Priority: int32(body.Priority)},
	}})
}

func (c *controls) expediteJob(r *request) (any, error) {
	if r.flag("cancel") {
		r.entry.Detail = "cancel"
	}
	expedite := &state.ExpediteJob{Job: r.jobKey(), Expedited: !r.flag("cancel")}
	return c.changeJob(r, &state.Command{Format: state.FormatOfOwners, Action: &state.Command_ExpediteJob{ExpediteJob: expedite}})
}

func (c *controls) changeJob(r *request, command *state.Command) (any, error) {
	result, err := r.commit(c.server, command)
	if err != nil {
		return nil, err
	}
	return &api.JobChange{ID: result.JobId, Warnings: result.Warnings}, nil
}
