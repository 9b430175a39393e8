package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/state/message"
)

// admit checks a new job, or a new version of one, against its queue's rules.
// It returns what the submitter should be told.
func (tx *transaction) admit(before, job *Job) (warnings []string, err error) {
	if job.Id == "" || strings.ContainsRune(job.Id, 0) {
		return nil, Refuse(ErrInvalid, message.BadJobID, job.Id)
	}
	if tx.Namespace(job.Namespace) == nil {
		return nil, Refuse(ErrInvalid, message.NoSuchNamespaceForJob, job.Id, job.Namespace)
	}
	queue, err := tx.FindQueue(job.Spec.Queue)
	if err != nil {
		return nil, Refuse(ErrInvalid, message.NoSuchQueueForJob, job.Id, err)
	}
	config := queue.Config
	for _, group := range job.Spec.Groups {
		if most := config.MaxTimeLimitMs; most > 0 && group.TimeLimitMs > most {
			return nil, Refuse(ErrInvalid, message.TimeLimitTooLong,
				group.Name, Duration(group.TimeLimitMs), config.Name, Duration(most))
		}
		for _, asked := range group.Pooled {
			if size, declared := amountOf(config.Pools, asked.Name); !declared {
				return nil, Refuse(ErrInvalid, message.NoSuchPool, group.Name, asked.Name, config.Name)
			} else if size > 0 && asked.Count > size { // An empty pool is one that an admin has closed for now.
				return nil, Refuse(ErrInvalid, message.PoolTooSmall, group.Name, asked.Count, asked.Name, config.Name, size)
			}
		}
	}
	tenant := config.TenantOf(job)
	// Format 1 refused less.
	if err := CheckName(tenant); err != nil && (tx.header.Format >= FormatOfOwners || len(tenant) > MaxNameBytes || strings.ContainsRune(tenant, 0)) {
		return nil, Refuse(ErrInvalid, message.BadTenantName, err)
	}
	if job.Queued() {
		if err := cmp.Or(tx.checkMaxQueued(config, tenant, before), config.checkQuotas(tenant, job.Spec, tx.limits.GetCoreMhz())); err != nil {
			return nil, err
		}
		if err := tx.checkLimits(before, config.Name, tenant); err != nil {
			return nil, err
		}
	} else if job.IsParent() && job.Spec.Parameterized == nil {
		// Every launch would be refused, with nobody there to hear it. A dispatch may be another tenant's.
		if err := config.checkQuotas(tenant, job.Spec, tx.limits.GetCoreMhz()); err != nil {
			return nil, err
		}
	}
	if err := tx.checkHoldings(before, job); err != nil {
		return nil, err
	}
	warnings = tx.boundPriority(job)
	return slices.Concat(warnings, priorityWarning(config, job), tenantWarning(config, job), tx.capWarnings(job)), nil
}

// checkMaxQueued passes over the levels at which the job's earlier version counts already.
func (tx *transaction) checkMaxQueued(config *QueueConfig, tenant string, before *Job) error {
	for policy, at := range config.Lineage(tenant) {
		most := policy.GetMaxQueued()
		if most == 0 || before.Queued() && before.Spec.Queue == config.Name && config.Within(config.TenantOf(before), at.Name) {
			continue
		}
		if tx.queuedAt(config, at) >= most {
			return Refuse(ErrLimit, message.MaxQueued, at.Name, most, config.Name)
		}
	}
	return nil
}

// checkLimits refuses a job that would be one too many for the cluster, or bring one tenant too many.
func (tx *transaction) checkLimits(before *Job, queue, tenant string) error {
	if most := tx.limits.GetMaxWaitingJobs(); most > 0 && tx.queuedCount >= most && !before.Queued() {
		return Refuse(ErrLimit, message.MaxWaitingJobs, most)
	}
	if most := tx.limits.GetMaxTenants(); most > 0 && tx.tenantCount >= most && tx.Tenant(queue, tenant) == nil {
		return Refuse(ErrLimit, message.MaxTenants, most, tenant)
	}
	return nil
}

// checkHoldings bounds what the count of waiting jobs does not. An update that adds nothing always passes.
func (tx *transaction) checkHoldings(before, job *Job) error {
	if most := tx.limits.GetMaxParentJobs(); most > 0 && tx.parentCount >= most && job.IsParent() && !before.activeParent() {
		return Refuse(ErrLimit, message.MaxParentJobs, most)
	}
	adds := func() bool { return before == nil || job.Spec.SizeVT() > before.Spec.SizeVT() }
	if most := tx.limits.GetMaxJobDataMb(); most > 0 && tx.JobDataBytes() >= int64(most)<<20 && adds() {
		return Refuse(ErrLimit, message.MaxJobData, most)
	}
	if most := tx.limits.GetMaxFinishedDataMb(); most > 0 && tx.FinishedDataBytes() >= int64(most)<<20 && adds() {
		return Refuse(ErrLimit, message.MaxFinishedData, most)
	}
	return nil
}

func priorityWarning(config *QueueConfig, job *Job) []string {
	base := config.BasePriority(job)
	if base == job.Priority {
		return nil
	}
	return []string{fmt.Sprintf(message.PriorityBounded,
		job.Priority, base, config.TenantOf(job), config.Name)}
}

func tenantWarning(config *QueueConfig, job *Job) []string {
	declared, _ := job.MetaValue(config.TenantMetaKey)
	if job.FixedTenant == "" || declared == "" || declared == job.FixedTenant {
		return nil
	}
	return []string{fmt.Sprintf(message.TenantFixed, job.FixedTenant, config.TenantMetaKey)}
}
