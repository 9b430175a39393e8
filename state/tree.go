package state

import (
	"iter"
	"maps"
	"slices"
)

// A job counts in its owner's row, in that of its tenant's own jobs, and in a tree's row for each tenant on
// the way up that has children, a quota, a guarantee or a budget. A tenant's shares and limits go by the last of its rows.

// MaxDepth is how many levels of tenants there may be.
const MaxDepth = 10

func (p *TenantPolicy) hasTree() bool { return p.GetHasChildren() || p.hasBalance() }

func (p *TenantPolicy) hasBalance() bool {
	return p != nil && (p.Quota != nil || p.Guarantee != nil || p.Budget != nil)
}

func (c *QueueConfig) hasTrees() bool {
	return c.TenantDefaults.hasTree() || slices.ContainsFunc(c.Tenants, (*TenantPolicy).hasTree)
}

func (c *QueueConfig) parentOf(policy *TenantPolicy) *TenantPolicy {
	if policy.GetParent() == "" {
		return nil
	}
	return c.listed(policy.Parent)
}

func (p *TenantPolicy) limitKey(tenant string) TenantKey {
	if p.hasTree() {
		return TenantKey{Name: tenant, Part: Tenant_TREE}
	}
	return TenantKey{Name: tenant}
}

// LimitKey names the row that counts all of a tenant's work, that of the tenants below it included.
func (c *QueueConfig) LimitKey(tenant string) TenantKey { return c.Policy(tenant).limitKey(tenant) }

// Lineage yields the policy, which may be nil, and the LimitKey of a tenant and of each above it.
func (c *QueueConfig) Lineage(tenant string) iter.Seq2[*TenantPolicy, TenantKey] {
	return func(yield func(*TenantPolicy, TenantKey) bool) {
		for name, policy := tenant, c.Policy(tenant); yield(policy, policy.limitKey(name)) && policy.GetParent() != ""; {
			name, policy = policy.Parent, c.parentOf(policy)
		}
	}
}

// Path returns the names from the top of the tree down to a tenant's own.
func (c *QueueConfig) Path(tenant string) (path []string) {
	for _, at := range c.Lineage(tenant) {
		path = append(path, at.Name)
	}
	slices.Reverse(path)
	return path
}

// Within reports whether a tenant is another, or lies below it.
func (c *QueueConfig) Within(tenant, ancestor string) bool {
	for _, at := range c.Lineage(tenant) {
		if at.Name == ancestor {
			return true
		}
	}
	return false
}

// Upwards yields a key, and then those of the rows above it.
func (c *QueueConfig) Upwards(from TenantKey) iter.Seq[TenantKey] {
	return func(yield func(TenantKey) bool) {
		if !yield(from) || from.Part == Tenant_OWNER && !yield(TenantKey{Name: from.Name}) {
			return
		}
		for _, at := range c.Lineage(from.Name) {
			if at.Part == Tenant_TREE && at != from && !yield(at) {
				return
			}
		}
	}
}

// recountTrees works out the trees' rows afresh, so that a tenant that has moved takes its usage and its spending along.
func (tx *transaction) recountTrees(config *QueueConfig) {
	old := slices.Collect(tx.tenantParts(config.Name, Tenant_TREE))
	if old == nil && !config.hasTrees() {
		return
	}
	trees := tx.sumTrees(config, old)
	for _, row := range old {
		if trees[row.Name] == nil {
			tx.putTenant(row, nil)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		tx.putTenant(tx.TenantRow(config.Name, trees[name].Key()), trees[name])
	}
}

func (tx *transaction) sumTrees(config *QueueConfig, old []*Tenant) map[string]*Tenant {
	trees := map[string]*Tenant{}
	above := func(tenant string) (rows []*Tenant) {
		for _, at := range config.Lineage(tenant) {
			if at.Part != Tenant_TREE {
				continue
			}
			if trees[at.Name] == nil {
				trees[at.Name] = &Tenant{Queue: config.Name, Name: at.Name, Part: Tenant_TREE, UsedAt: tx.now()}
			}
			rows = append(rows, trees[at.Name])
		}
		return rows
	}
	for own := range tx.Tenants(config.Name) {
		for _, tree := range above(own.Name) {
			tree.Used, tree.Queued = tree.Used+own.usedBy(config, tx.now()), tree.Queued+own.Queued
		}
	}
	for allocation := range tx.LiveAllocations(config.Name) {
		for _, tree := range above(allocation.Tenant) {
			tree.count(config, allocation, +1)
		}
	}
	tx.recountBudgets(config, old, above)
	return trees
}
