// Package access says who may read and change what: a token's role and scope, and a job's owner.
// The state asks it about every write, and the HTTP API about every read. It is as pure as the state.
package access

import "github.com/usher/usher/state"

// Caller is who makes a request. Its zero value is a server itself, which may do anything.
type Caller struct {
	// Token bounds its role and scope. It is nil where tokens are not in use.
	Token *state.Token
	// Owner is who its jobs will belong to.
	Owner *state.Owner
}

// Name returns that of the caller's jobs' owner.
func (c Caller) Name() string { return c.Owner.GetName() }

// Bounds returns the tenant and the highest priority that its token fixes.
func (c Caller) Bounds() (tenant string, priority int32) {
	return c.Token.GetTenant(), c.Token.GetMaxPriority()
}

// IsAdmin reports whether the caller administers the whole cluster.
func (c Caller) IsAdmin() bool {
	if c.Token != nil {
		return c.Token.Role == state.Token_ADMIN && !c.Limited()
	}
	return c.Owner == nil || c.Owner.Admin
}

// Controls reports whether the caller may change a job, and read its environment, templates and payload.
func (c Caller) Controls(v *state.View, job *state.Job) bool {
	if !c.ReachesJob(v, job) {
		return false
	}
	if c.standsFor(job.Owner) {
		return true
	}
	queue := v.Queue(job.Spec.Queue)
	return queue != nil && c.isTeammate(queue.Config, queue.Config.TenantOf(job))
}

// Opens is Controls, but also holds for a shared job, which whoever runs it may read.
func (c Caller) Opens(v *state.View, job *state.Job) bool {
	return c.Controls(v, job) || c.Sees(v, job) && isShared(v, job)
}

// OpensAllocation reports whether the caller may read the logs of an allocation in its token's scope.
func (c Caller) OpensAllocation(v *state.View, allocation *state.Allocation) bool {
	if c.standsFor(allocation.Owner) {
		return true
	}
	queue := v.Queue(allocation.Queue)
	return queue != nil && c.isTeammate(queue.Config, allocation.Tenant)
}

// standsFor holds for anyone if there is no owner: the token's scope is then the only rule.
func (c Caller) standsFor(owner *state.Owner) bool {
	return owner == nil || c.Owner == nil || c.Owner.Admin || c.Token.GetRole() == state.Token_ADMIN || c.Owner.Name == owner.Name
}

// isTeammate reports whether a tenant's jobs are open to all of it, and the caller could submit under it.
func (c Caller) isTeammate(config *state.QueueConfig, tenant string) bool {
	if !config.Policy(tenant).GetOpenJobs() {
		return false
	}
	chooses := c.Token.GetTenant() == "" && config.TenantOwnerKey == state.QueueConfig_NO_OWNER_KEY
	return chooses || tenant == config.TenantOf(&state.Job{FixedTenant: c.Token.GetTenant(), Owner: c.Owner})
}

// OwnerOfUpdate returns who a job, which may be nil, will belong to once the caller has registered it.
// An admin's update leaves a user's job with the user. Any other takes it over, or its command would run as another.
func (c Caller) OwnerOfUpdate(job *state.Job) *state.Owner {
	if job == nil || c.Owner != nil && (!c.IsAdmin() || job.Owner == nil || job.Owner.Admin || job.Owner.Name == c.Owner.Name) {
		return c.Owner
	}
	return job.Owner
}

// OwnerOfDispatch returns who a child will belong to. A user's command never runs as the admin who dispatches it.
func (c Caller) OwnerOfDispatch(parent *state.Job) *state.Owner {
	if c.Owner == nil || c.IsAdmin() && parent.Owner != nil && !parent.Owner.Admin {
		return parent.Owner
	}
	return c.Owner
}
