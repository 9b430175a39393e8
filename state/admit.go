package state

import (
	"fmt"
	"slices"
	"strings"
)

// admit checks a new job, or a new version of one, against its queue's rules.
// It returns what the submitter should be told.
func (tx *transaction) admit(before, job *Job) (warnings []string, err error) {
	if job.Id == "" || strings.ContainsRune(job.Id, 0) {
		return nil, refuse(ErrInvalid, "job ID %q is empty or holds a NUL", job.Id)
	}
	if tx.Namespace(job.Namespace) == nil {
		return nil, refuse(ErrInvalid, "job %q is in namespace %q, which does not exist: create it with \"usher namespace apply\"", job.Id, job.Namespace)
	}
	queue, err := tx.FindQueue(job.Spec.Queue)
	if err != nil {
		return nil, refuse(ErrInvalid, "job %q picks its queue with node_pool: %v", job.Id, err)
	}
	config := queue.Config
	for _, group := range job.Spec.Groups {
		if most := config.MaxTimeLimitMs; most > 0 && group.TimeLimitMs > most {
			return nil, refuse(ErrInvalid, "group %q has a time limit of %v, above the max_time_limit of queue %q, %v: ask for less time, or pick another queue",
				group.Name, Duration(group.TimeLimitMs), config.Name, Duration(most))
		}
	}
	tenant := config.TenantOf(job)
	// Format 1 refused less.
	if err := CheckName(tenant); err != nil && (tx.header.Format >= FormatOfOwners || len(tenant) > MaxNameBytes || strings.ContainsRune(tenant, 0)) {
		return nil, refuse(ErrInvalid, "choose another tenant: the tenant's name %v", err)
	}
	counted := before.Queued() && before.Spec.Queue == config.Name && config.TenantOf(before) == tenant
	if most := config.Policy(tenant).GetMaxQueued(); most > 0 && job.Queued() && !counted && tx.queuedBy(config.Name, tenant) >= most {
		return nil, refuse(ErrLimit, "tenant %q has reached its max_queued of %d in queue %q: submit again once some of its jobs have started",
			tenant, most, config.Name)
	}
	if job.Queued() {
		if err := tx.checkLimits(before, config.Name, tenant); err != nil {
			return nil, err
		}
	}
	if err := tx.checkHoldings(before, job); err != nil {
		return nil, err
	}
	warnings = tx.boundPriority(job)
	return slices.Concat(warnings, priorityWarning(config, job), tenantWarning(config, job)), nil
}

// checkLimits refuses a job that would be one too many for the cluster, or bring one tenant too many.
func (tx *transaction) checkLimits(before *Job, queue, tenant string) error {
	if most := tx.limits.GetMaxWaitingJobs(); most > 0 && tx.queuedCount >= most && !before.Queued() {
		return refuse(ErrLimit, "the cluster has reached its max_waiting_jobs of %d: submit again once some have started", most)
	}
	if most := tx.limits.GetMaxTenants(); most > 0 && tx.tenantCount >= most && tx.Tenant(queue, tenant) == nil {
		return refuse(ErrLimit, "the cluster has reached its max_tenants of %d, and %q would be a new one: use a tenant that it has, or ask an admin to reset idle ones", most, tenant)
	}
	return nil
}

// checkHoldings bounds what the count of waiting jobs does not. An update that adds nothing always passes.
func (tx *transaction) checkHoldings(before, job *Job) error {
	if most := tx.limits.GetMaxParentJobs(); most > 0 && tx.parentCount >= most && job.IsParent() && !before.activeParent() {
		return refuse(ErrLimit, "the cluster has reached its max_parent_jobs of %d: stop a periodic or parameterized job that is no longer needed", most)
	}
	if most := tx.limits.GetMaxJobDataMb(); most > 0 && tx.jobDataBytes >= int64(most)<<20 && (before == nil || job.Spec.SizeVT() > before.Spec.SizeVT()) {
		return refuse(ErrLimit, "the cluster's jobs have reached its max_job_data_mb of %d: submit again once finished ones have been collected, or purge some", most)
	}
	return nil
}

func priorityWarning(config *QueueConfig, job *Job) []string {
	base := config.BasePriority(job)
	if base == job.Priority {
		return nil
	}
	return []string{fmt.Sprintf("priority %d counts as %d, the max_priority for tenant %q in queue %q",
		job.Priority, base, config.TenantOf(job), config.Name)}
}

func tenantWarning(config *QueueConfig, job *Job) []string {
	declared, _ := job.metaValue(config.TenantMetaKey)
	if job.FixedTenant == "" || declared == "" || declared == job.FixedTenant {
		return nil
	}
	return []string{fmt.Sprintf("the job counts under tenant %q, which a token fixed, whatever its meta key %q says", job.FixedTenant, config.TenantMetaKey)}
}
