package state

import (
	"cmp"
	"slices"
	"strings"
)

// TenantOf returns the tenant that a job counts under. It follows the config,
// so that a change of tenancy rewrites no job.
func (c *QueueConfig) TenantOf(job *Job) string {
	if job.FixedTenant != "" {
		return job.FixedTenant
	}
	name := job.Namespace
	switch {
	case c.TenantOwnerKey == QueueConfig_USER:
		name = job.Owner.GetName()
	case c.TenantOwnerKey == QueueConfig_GROUP:
		name = job.Owner.GetGroup()
	case c.TenantMetaKey != "":
		name, _ = job.MetaValue(c.TenantMetaKey)
	}
	if name == "" || c.FoldUnlisted && c.listed(name) == nil {
		return c.SharedTenant
	}
	return name
}

func (c *QueueConfig) listed(tenant string) *TenantPolicy {
	i, found := slices.BinarySearchFunc(c.Tenants, tenant, func(p *TenantPolicy, name string) int {
		return strings.Compare(p.Name, name)
	})
	if !found {
		return nil
	}
	return c.Tenants[i]
}

// Policy returns a tenant's share and limits. It may be nil, which limits nothing.
func (c *QueueConfig) Policy(tenant string) *TenantPolicy {
	return cmp.Or(c.listed(tenant), c.TenantDefaults)
}

// Shares returns what a tenant's usage is divided by before tenants are compared.
func (c *QueueConfig) Shares(tenant string) float64 { return cmp.Or(c.Policy(tenant).GetShares(), 1) }

// BasePriority returns a job's priority within the bounds of the queue and its tenant.
func (c *QueueConfig) BasePriority(job *Job) int32 {
	priority := job.Priority
	if c.MaxPriority > 0 {
		priority = min(priority, c.MaxPriority)
	}
	for policy := c.Policy(c.TenantOf(job)); policy != nil; policy = c.parentOf(policy) {
		if policy.MaxPriority > 0 {
			priority = min(priority, policy.MaxPriority)
		}
	}
	return priority
}

// TimeLimit returns how many milliseconds a group's allocations may run, or 0 for no limit.
func (c *QueueConfig) TimeLimit(group *Group) int64 {
	limit := cmp.Or(group.TimeLimitMs, c.DefaultTimeLimitMs, c.MaxTimeLimitMs)
	if c.MaxTimeLimitMs > 0 {
		return min(limit, c.MaxTimeLimitMs)
	}
	return limit
}

// LongestTimeLimit returns the longest limit of a spec's groups, or 0 if one has none.
func (c *QueueConfig) LongestTimeLimit(spec *Spec) int64 {
	var longest int64
	for _, group := range spec.Groups {
		if group.Count == 0 {
			continue
		}
		limit := c.TimeLimit(group)
		if limit == 0 {
			return 0
		}
		longest = max(longest, limit)
	}
	return longest
}

// Price returns what the config states for a unit of a resource.
func (c *QueueConfig) Price(name string) (price int64, stated bool) { return amountOf(c.Prices, name) }

func amountOf(amounts []*Amount, name string) (int64, bool) {
	for _, amount := range amounts {
		if amount.Name == name {
			return amount.Count, true
		}
	}
	return 0, false
}

// SameTenancy reports whether both configs put every job under the same tenant.
func (c *QueueConfig) SameTenancy(other *QueueConfig) bool {
	sameName := func(a, b *TenantPolicy) bool { return a.Name == b.Name }
	return c.TenantOwnerKey == other.TenantOwnerKey && c.TenantMetaKey == other.TenantMetaKey && c.SharedTenant == other.SharedTenant && c.FoldUnlisted == other.FoldUnlisted &&
		(!c.FoldUnlisted || slices.EqualFunc(c.Tenants, other.Tenants, sameName))
}

// Format returns the oldest format whose servers follow all of the config.
func (c *QueueConfig) Format() uint32 {
	if c.TenantOwnerKey != QueueConfig_NO_OWNER_KEY || c.FixedRunTimes || c.Pools != nil || c.Prices != nil ||
		c.TimeZone != nil || c.Preemption != nil || c.hasTrees() {
		return FormatOfOwners
	}
	return 1
}
