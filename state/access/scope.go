package access

import (
	"slices"
	"strings"

	"github.com/usher/usher/state"
)

// deny starts with the words by which Nomad's clients know such a refusal.
func deny(format string, args ...any) error {
	return state.Refuse(state.ErrDenied, "Permission denied: "+format, args...)
}

// Limited reports whether some jobs are out of the token's reach.
func (c Caller) Limited() bool {
	return c.Token.GetTenant() != "" || len(c.Token.GetNamespaces())+len(c.Token.GetQueues()) > 0
}

// HasNamespace reports whether a namespace is in the token's scope.
func (c Caller) HasNamespace(name string) bool { return inScope(c.Token.GetNamespaces(), name) }

// HasQueue reports whether a queue is in the token's scope.
func (c Caller) HasQueue(name string) bool { return inScope(c.Token.GetQueues(), name) }

func inScope(scope []string, name string) bool {
	return len(scope) == 0 || slices.Contains(scope, name)
}

// CheckNamespace is HasNamespace with an error for the user.
func (c Caller) CheckNamespace(name string) error {
	if c.HasNamespace(name) {
		return nil
	}
	return deny("the token is for namespace %s, not %.128q", strings.Join(c.Token.Namespaces, " or "), name)
}

// CheckQueue is HasQueue with an error for the user.
func (c Caller) CheckQueue(name string) error {
	if c.HasQueue(name) {
		return nil
	}
	return deny("the token is for queue %s, not %.128q", strings.Join(c.Token.Queues, " or "), name)
}

// Reaches reports whether the token reaches a tenant's work in a namespace and a queue.
func (c Caller) Reaches(namespace, queue, tenant string) bool {
	return c.HasNamespace(namespace) && c.HasQueue(queue) && (c.Token.GetTenant() == "" || c.Token.Tenant == tenant)
}

// ReachesJob reports whether a job is in the token's scope.
func (c Caller) ReachesJob(v *state.View, job *state.Job) bool {
	if !c.Limited() {
		return true
	}
	tenant := job.FixedTenant
	// A finished job may outlive its queue.
	if queue := v.Queue(job.Spec.Queue); queue != nil {
		tenant = queue.Config.TenantOf(job)
	}
	return c.Reaches(job.Namespace, job.Spec.Queue, tenant)
}

// Sees reports whether the token may know of a job: one in its scope, or one that is shared.
func (c Caller) Sees(v *state.View, job *state.Job) bool {
	return c.ReachesJob(v, job) || c.HasNamespace(job.Namespace) && c.HasQueue(job.Spec.Queue) && isShared(v, job)
}

// isShared reports whether a job is a service that anyone may dispatch: parameterized, of no tenant
// in particular, and published by an admin. A child runs as its dispatcher, who must be able to trust it.
func isShared(v *state.View, job *state.Job) bool {
	queue := v.Queue(job.Spec.Queue)
	if queue == nil || !job.IsParent() || job.Spec.Parameterized == nil || job.FixedTenant != "" ||
		job.Owner != nil && (!job.Owner.Admin || job.Children.Private) {
		return false
	}
	switch config := queue.Config; {
	case config.TenantOwnerKey != state.QueueConfig_NO_OWNER_KEY:
		return true
	case config.TenantMetaKey == "":
		return job.Namespace == state.DefaultNamespace
	default:
		declared, _ := job.MetaValue(config.TenantMetaKey)
		return declared == ""
	}
}

// Oversees reports whether the token may read the accounts of a tenant: its own, or one below that.
// It gives no access to their jobs.
func (c Caller) Oversees(config *state.QueueConfig, tenant string) bool {
	return c.HasQueue(config.Name) && (c.Token.GetTenant() == "" || config.Within(tenant, c.Token.Tenant))
}
