package state

import (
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

// ReachesJob reports whether a job is in the token's scope.
func (t *Token) ReachesJob(v *View, job *Job) bool {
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

// Sees reports whether the token may know of a job: one in its scope, or one that is shared.
func (t *Token) Sees(v *View, job *Job) bool {
	return t.ReachesJob(v, job) || t.HasNamespace(job.Namespace) && t.HasQueue(job.Spec.Queue) && v.isShared(job)
}

// isShared reports whether a job is a service that anyone may dispatch: parameterized, of no tenant
// in particular, and published by an admin. A child runs as its dispatcher, who must be able to trust it.
func (v *View) isShared(job *Job) bool {
	queue := v.Queue(job.Spec.Queue)
	if queue == nil || !job.IsParent() || job.Spec.Parameterized == nil || job.FixedTenant != "" ||
		job.Owner != nil && (!job.Owner.Admin || job.Children.Private) {
		return false
	}
	switch config := queue.Config; {
	case config.TenantOwnerKey != QueueConfig_NO_OWNER_KEY:
		return true
	case config.TenantMetaKey == "":
		return job.Namespace == DefaultNamespace
	default:
		declared, _ := job.metaValue(config.TenantMetaKey)
		return declared == ""
	}
}
