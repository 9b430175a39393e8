package state

import (
	"cmp"
	"fmt"
	"regexp"
)

// authorize checks a command against the very state that it is about to
// change, so that no revocation or change of owner can come between the two.
func (tx *transaction) authorize(command *Command) (err error) {
	if tx.caller = (Caller{}); tx.header.Format >= FormatOfOwners {
		tx.caller.Owner = tx.interner.sharedOwner(command.Caller)
	}
	if len(command.TokenHash) > 0 {
		if tx.caller.Token, err = tx.FindToken(command.TokenHash, tx.wall); err != nil {
			return err
		}
		if tx.caller.Token.Role < Token_SUBMIT {
			return deny("the token's role is read, which changes nothing")
		}
	}
	if tx.caller.IsAdmin() {
		return nil
	}
	switch c := command.Action.(type) {
	case *Command_RegisterJob:
		return tx.mayRegister(c.RegisterJob)
	case *Command_DispatchJob:
		return tx.mayDispatch(c.DispatchJob.Namespace, c.DispatchJob.ParentId)
	case *Command_DispatchBatch:
		return tx.mayDispatch(c.DispatchBatch.Namespace, c.DispatchBatch.ParentId)
	case *Command_LaunchPeriodic:
		return tx.mayControl(&JobKey{Namespace: c.LaunchPeriodic.Namespace, Id: c.LaunchPeriodic.ParentId})
	case *Command_HoldJob:
		return tx.mayControl(c.HoldJob.Job)
	case *Command_SetPriority:
		return tx.mayControl(c.SetPriority.Job)
	case *Command_StopJobs:
		if c.StopJobs.OnlyWaiting {
			return nil // It passes over the jobs of others.
		}
		return tx.mayControl(c.StopJobs.Jobs...)
	}
	if tx.caller.Token.GetRole() < Token_ADMIN {
		return deny("this takes an admin token")
	}
	return nil
}

// reach returns nil for a job that does not exist, which is for the command to deal with.
func (tx *transaction) reach(namespace, id string, inScope func(*View, *Job) bool) (*Job, error) {
	if err := tx.caller.Token.CheckNamespace(namespace); err != nil {
		return nil, err
	}
	job := tx.Job(namespace, id)
	if job != nil && !inScope(&tx.View, job) {
		return nil, deny("job %q belongs to another tenant or queue than the token's%s", id, ownedBy(job))
	}
	return job, nil
}

func ownedBy(job *Job) string {
	if job.Owner == nil {
		return ""
	}
	return ", and to " + job.Owner.Name
}

func (tx *transaction) mayControl(keys ...*JobKey) error {
	for _, key := range keys {
		job, err := tx.reach(key.GetNamespace(), key.GetId(), tx.caller.Token.ReachesJob)
		if err != nil {
			return err
		}
		if job != nil && !tx.caller.Controls(&tx.View, job) {
			return deny("job %q belongs to %s: ask them or an admin to change it", job.Id, job.Owner.Name)
		}
	}
	return nil
}

func (tx *transaction) mayDispatch(namespace, id string) error {
	job, err := tx.reach(namespace, id, tx.caller.Token.Sees)
	if job != nil && !tx.caller.Opens(&tx.View, job) {
		return deny("job %q belongs to %s: submit a copy of your own, or ask an admin to publish it with usher_shared", job.Id, job.Owner.Name)
	}
	return err
}

var periodicChildID = regexp.MustCompile(periodicInfix + `[0-9]+$`)

func (tx *transaction) mayRegister(request *RegisterJob) error {
	token := tx.caller.Token
	job, err := tx.reach(request.Namespace, request.Id, token.ReachesJob)
	if err := cmp.Or(err, token.CheckQueue(request.Spec.GetQueue())); err != nil {
		return err
	}
	if job != nil && !tx.caller.Controls(&tx.View, job) {
		return deny("the name %q is taken by a job of %s: choose another", job.Id, job.Owner.Name)
	}
	// Such an ID can be foreseen, and taking it would cost someone else a launch.
	if (token.Limited() || tx.caller.Owner != nil) && periodicChildID.MatchString(request.Id) {
		return deny("IDs such as %q are kept for the children of periodic jobs", request.Id)
	}
	for _, dependency := range request.Spec.GetDependencies() {
		if _, err := tx.reach(request.Namespace, dependency.JobId, token.ReachesJob); err != nil {
			return err
		}
	}
	return nil
}

// boundPriority lowers a job's priority to its token's highest, and returns what the submitter should be told.
func (tx *transaction) boundPriority(job *Job) []string {
	most, asked := tx.caller.Token.GetMaxPriority(), job.Priority
	if most == 0 || asked <= most {
		return nil
	}
	job.Priority = most
	return []string{fmt.Sprintf("priority %d is lowered to %d, the highest that the token allows", asked, most)}
}
