package state

// Caller is who makes a request. Its zero value is a server itself, which may do anything.
type Caller struct {
	// Token bounds its role and scope. It is nil where tokens are not in use.
	Token *Token
	// Owner is who its jobs will belong to.
	Owner *Owner
}

// IsAdmin reports whether the caller administers the whole cluster.
func (c Caller) IsAdmin() bool {
	if c.Token != nil {
		return c.Token.Role == Token_ADMIN && !c.Token.Limited()
	}
	return c.Owner == nil || c.Owner.Admin
}

// Controls reports whether the caller may change a job, and read its environment, templates and payload.
func (c Caller) Controls(v *View, job *Job) bool {
	if !c.Token.ReachesJob(v, job) {
		return false
	}
	if c.standsFor(job.Owner) {
		return true
	}
	queue := v.Queue(job.Spec.Queue)
	return queue != nil && c.isTeammate(queue.Config, queue.Config.TenantOf(job))
}

// Opens is Controls, but also holds for a shared job, which whoever runs it may read.
func (c Caller) Opens(v *View, job *Job) bool {
	return c.Controls(v, job) || c.Token.Sees(v, job) && v.isShared(job)
}

// OpensAllocation reports whether the caller may read the logs of an allocation in its token's scope.
func (c Caller) OpensAllocation(v *View, allocation *Allocation) bool {
	if c.standsFor(allocation.Owner) {
		return true
	}
	queue := v.Queue(allocation.Queue)
	return queue != nil && c.isTeammate(queue.Config, allocation.Tenant)
}

// standsFor holds for anyone if there is no owner: the token's scope is then the only rule.
func (c Caller) standsFor(owner *Owner) bool {
	return owner == nil || c.Owner == nil || c.Owner.Admin || c.Token.GetRole() == Token_ADMIN || c.Owner.Name == owner.Name
}

// isTeammate reports whether a tenant's jobs are open to all of it, and the caller could submit under it.
func (c Caller) isTeammate(config *QueueConfig, tenant string) bool {
	if !config.Policy(tenant).GetOpenJobs() {
		return false
	}
	chooses := c.Token.GetTenant() == "" && config.TenantOwnerKey == QueueConfig_NO_OWNER_KEY
	return chooses || tenant == config.TenantOf(&Job{FixedTenant: c.Token.GetTenant(), Owner: c.Owner})
}

// OwnerOfUpdate returns who a job, which may be nil, will belong to once the caller has registered it.
// An admin's update leaves a user's job with the user. Any other takes it over, or its command would run as another.
func (c Caller) OwnerOfUpdate(job *Job) *Owner {
	if job == nil || c.Owner != nil && (!c.IsAdmin() || job.Owner == nil || job.Owner.Admin || job.Owner.Name == c.Owner.Name) {
		return c.Owner
	}
	return job.Owner
}

// OwnerOfDispatch returns who a child will belong to. A user's command never runs as the admin who dispatches it.
func (c Caller) OwnerOfDispatch(parent *Job) *Owner {
	if c.Owner == nil || c.IsAdmin() && parent.Owner != nil && !parent.Owner.Admin {
		return parent.Owner
	}
	return c.Owner
}
