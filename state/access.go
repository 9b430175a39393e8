package state

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// In this file a nil token reaches everything. It stands for the server itself,
// and for every caller where tokens are not in use.

// deny starts with the words by which Nomad's clients know such a refusal.
func deny(format string, args ...any) error {
	return refuse(ErrDenied, "Permission denied: "+format, args...)
}

// Limited reports whether some jobs are out of the token's reach.
func (t *Token) Limited() bool {
	return t != nil && (t.Tenant != "" || len(t.Namespaces) > 0 || len(t.Queues) > 0)
}

// HasNamespace reports whether a namespace is in the token's scope.
func (t *Token) HasNamespace(name string) bool { return inScope(t.GetNamespaces(), name) }

// HasQueue reports whether a queue is in the token's scope.
func (t *Token) HasQueue(name string) bool { return inScope(t.GetQueues(), name) }

func inScope(scope []string, name string) bool {
	return len(scope) == 0 || slices.Contains(scope, name)
}

// CheckNamespace is HasNamespace with an error for the user.
func (t *Token) CheckNamespace(name string) error {
	if t.HasNamespace(name) {
		return nil
	}
	return deny("the token is for namespace %s, not %.128q", strings.Join(t.Namespaces, " or "), name)
}

// CheckQueue is HasQueue with an error for the user.
func (t *Token) CheckQueue(name string) error {
	if t.HasQueue(name) {
		return nil
	}
	return deny("the token is for queue %s, not %.128q", strings.Join(t.Queues, " or "), name)
}

// Reaches reports whether the token reaches a tenant's work in a namespace and a queue.
func (t *Token) Reaches(namespace, queue, tenant string) bool {
	return t.HasNamespace(namespace) && t.HasQueue(queue) && (t.GetTenant() == "" || t.Tenant == tenant)
}

// Owns reports whether the token reaches a job.
func (t *Token) Owns(v *View, job *Job) bool {
	if !t.Limited() {
		return true
	}
	tenant := job.FixedTenant
	// A finished job may outlive its queue.
	if queue := v.Queue(job.Spec.Queue); queue != nil {
		tenant = queue.Config.TenantOf(job)
	}
	return t.Reaches(job.Namespace, job.Spec.Queue, tenant)
}

// Sees reports whether the token may read a job, and dispatch it: its own, and those that are shared.
func (t *Token) Sees(v *View, job *Job) bool {
	return t.Owns(v, job) || t.HasNamespace(job.Namespace) && t.HasQueue(job.Spec.Queue) && v.isShared(job)
}

// isShared reports whether a job is parameterized and belongs to no tenant in particular.
func (v *View) isShared(job *Job) bool {
	queue := v.Queue(job.Spec.Queue)
	if queue == nil || !job.IsParent() || job.Spec.Parameterized == nil || job.FixedTenant != "" {
		return false
	}
	if queue.Config.TenantMetaKey == "" {
		return job.Namespace == DefaultNamespace
	}
	declared, _ := job.metaValue(queue.Config.TenantMetaKey)
	return declared == ""
}

// authorize checks a command against the very state that it is about to
// change, so that no revocation or change of owner can come between the two.
func (tx *transaction) authorize(command *Command) (err error) {
	if tx.token = nil; len(command.TokenHash) == 0 {
		return nil
	}
	if tx.token, err = tx.FindToken(command.TokenHash, tx.wall); err != nil {
		return err
	}
	if tx.token.Role < Token_SUBMIT {
		return deny("the token's role is read, which changes nothing")
	}
	switch c := command.Action.(type) {
	case *Command_RegisterJob:
		return tx.mayRegister(c.RegisterJob)
	case *Command_DispatchJob:
		return tx.mayTouch(c.DispatchJob.Namespace, c.DispatchJob.ParentId, tx.token.Sees)
	case *Command_DispatchBatch:
		return tx.mayTouch(c.DispatchBatch.Namespace, c.DispatchBatch.ParentId, tx.token.Sees)
	case *Command_LaunchPeriodic:
		return tx.mayTouch(c.LaunchPeriodic.Namespace, c.LaunchPeriodic.ParentId, tx.token.Owns)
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
	if tx.token.Role < Token_ADMIN {
		return deny("this takes an admin token")
	}
	return nil
}

func (tx *transaction) mayControl(keys ...*JobKey) error {
	for _, key := range keys {
		if err := tx.mayTouch(key.GetNamespace(), key.GetId(), tx.token.Owns); err != nil {
			return err
		}
	}
	return nil
}

// mayTouch leaves a job that does not exist for the command to deal with.
func (tx *transaction) mayTouch(namespace, id string, allowed func(*View, *Job) bool) error {
	if !tx.token.Limited() {
		return nil
	}
	if err := tx.token.CheckNamespace(namespace); err != nil {
		return err
	}
	if job := tx.Job(namespace, id); job != nil && !allowed(&tx.View, job) {
		return deny("job %q belongs to another tenant or queue than the token's", id)
	}
	return nil
}

var periodicChildID = regexp.MustCompile(periodicInfix + `[0-9]+$`)

func (tx *transaction) mayRegister(request *RegisterJob) error {
	if err := cmp.Or(tx.mayTouch(request.Namespace, request.Id, tx.token.Owns), tx.token.CheckQueue(request.Spec.GetQueue())); err != nil {
		return err
	}
	// Such an ID can be foreseen, and taking it would cost another tenant a launch.
	if tx.token.Limited() && periodicChildID.MatchString(request.Id) {
		return deny("IDs such as %q are kept for the children of periodic jobs", request.Id)
	}
	for _, dependency := range request.Spec.GetDependencies() {
		if err := tx.mayTouch(request.Namespace, dependency.JobId, tx.token.Owns); err != nil {
			return err
		}
	}
	return nil
}

// boundPriority lowers a job's priority to its token's highest, and returns what the submitter should be told.
func (tx *transaction) boundPriority(job *Job) []string {
	most, asked := tx.token.GetMaxPriority(), job.Priority
	if most == 0 || asked <= most {
		return nil
	}
	job.Priority = most
	return []string{fmt.Sprintf("priority %d is lowered to %d, the highest that the token allows", asked, most)}
}
