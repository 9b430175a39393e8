package access

import (
	"cmp"
	"regexp"
	"time"

	"github.com/usher/usher/state"
)

// Guard is the state.Guard of a server's store.
func Guard(v *state.View, command *state.Command) (_ state.Caller, err error) {
	var c Caller
	if v.Header().Format >= state.FormatOfOwners {
		c.Owner = command.Caller
	}
	if len(command.TokenHash) > 0 {
		if c.Token, err = FindToken(v, command.TokenHash, command.IssueTime); err != nil {
			return nil, err
		}
		if c.Token.Role < state.Token_SUBMIT {
			return nil, deny("the token's role is read, which changes nothing")
		}
	}
	return c, c.authorize(v, command)
}

// FindToken returns the token whose secret has a hash, unless it has expired by a wall time.
func FindToken(v *state.View, hash []byte, wall int64) (*state.Token, error) {
	token := v.Token(hash)
	if token == nil {
		return nil, deny("the token is unknown or has been revoked: ask an admin for a new one")
	}
	if token.Expired(wall) {
		return nil, deny("the token expired at %s: ask an admin for a new one", time.Unix(0, token.ExpireTime).UTC().Format(time.RFC3339))
	}
	return token, nil
}

func (c Caller) authorize(v *state.View, command *state.Command) error {
	if c.IsAdmin() {
		return nil
	}
	switch action := command.Action.(type) {
	case *state.Command_RegisterJob:
		return c.mayRegister(v, action.RegisterJob)
	case *state.Command_DispatchJob:
		return c.mayDispatch(v, action.DispatchJob.Namespace, action.DispatchJob.ParentId)
	case *state.Command_DispatchBatch:
		return c.mayDispatch(v, action.DispatchBatch.Namespace, action.DispatchBatch.ParentId)
	case *state.Command_LaunchPeriodic:
		return c.mayControl(v, &state.JobKey{Namespace: action.LaunchPeriodic.Namespace, Id: action.LaunchPeriodic.ParentId})
	case *state.Command_HoldJob:
		return c.mayControl(v, action.HoldJob.Job)
	case *state.Command_SetPriority:
		return c.mayControl(v, action.SetPriority.Job)
	case *state.Command_RetryJobs:
		return c.mayControl(v, action.RetryJobs.Jobs...)
	case *state.Command_StopIndexes:
		return c.mayControl(v, action.StopIndexes.Job)
	case *state.Command_AmendJob:
		return c.mayControl(v, action.AmendJob.Job)
	case *state.Command_StopJobs:
		if action.StopJobs.OnlyWaiting {
			return nil // It passes over the jobs of others.
		}
		return c.mayControl(v, action.StopJobs.Jobs...)
	}
	if c.Token.GetRole() < state.Token_ADMIN {
		return deny("this takes an admin token")
	}
	return nil
}

// reach returns nil for a job that does not exist, which is for the command to deal with.
func (c Caller) reach(v *state.View, namespace, id string, inScope func(*state.View, *state.Job) bool) (*state.Job, error) {
	if err := c.CheckNamespace(namespace); err != nil {
		return nil, err
	}
	job := v.Job(namespace, id)
	if job != nil && !inScope(v, job) {
		return nil, deny("job %q belongs to another tenant or queue than the token's", id)
	}
	return job, nil
}

func (c Caller) mayControl(v *state.View, keys ...*state.JobKey) error {
	for _, key := range keys {
		job, err := c.reach(v, key.GetNamespace(), key.GetId(), c.ReachesJob)
		if err != nil {
			return err
		}
		if job != nil && !c.Controls(v, job) {
			return deny("job %q belongs to %s: ask them or an admin to change it", job.Id, job.Owner.Name)
		}
	}
	return nil
}

func (c Caller) mayDispatch(v *state.View, namespace, id string) error {
	job, err := c.reach(v, namespace, id, c.Sees)
	if job != nil && !c.Opens(v, job) {
		return deny("job %q belongs to %s: submit a copy of your own, or ask an admin to publish it with usher_shared", job.Id, job.Owner.Name)
	}
	return err
}

var periodicChildID = regexp.MustCompile(state.PeriodicInfix + `[0-9]+$`)

func (c Caller) mayRegister(v *state.View, request *state.RegisterJob) error {
	job, err := c.reach(v, request.Namespace, request.Id, c.ReachesJob)
	if err := cmp.Or(err, c.CheckQueue(request.Spec.GetQueue())); err != nil {
		return err
	}
	if job != nil && !c.Controls(v, job) {
		return deny("the name %q is taken by a job of %s: choose another", job.Id, job.Owner.Name)
	}
	// Such an ID can be foreseen, and taking it would cost someone else a launch.
	if (c.Limited() || c.Owner != nil) && periodicChildID.MatchString(request.Id) {
		return deny("IDs such as %q are kept for the children of periodic jobs", request.Id)
	}
	for _, dependency := range request.Spec.GetDependencies() {
		if _, err := c.reach(v, request.Namespace, dependency.JobId, c.ReachesJob); err != nil {
			return err
		}
	}
	return nil
}
