// Package shares works out each tenant's share of a queue and its due, and
// remembers how they have moved.
package shares

import (
	"cmp"
	"slices"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

// Tenants returns, by name, the tenants that have used a queue or that its config lists.
func Tenants(view *state.View, config *state.QueueConfig, now int64) []*api.Tenant {
	var tenants []*api.Tenant
	var usage, shares float64
	add := func(name string, row *state.Tenant) {
		policy := config.Policy(name)
		tenant := &api.Tenant{
			Name: name, Usage: row.Usage(config, now), Queued: int(row.GetQueued()), Running: int(row.GetRunning()), Shares: config.Shares(name),
			MaxRunning: int(policy.GetMaxRunning()), MaxQueued: int(policy.GetMaxQueued()), MaxPriority: int(policy.GetMaxPriority()),
		}
		tenants, usage, shares = append(tenants, tenant), usage+tenant.Usage, shares+tenant.Shares
	}
	for row := range view.Tenants(config.Name) {
		add(row.Name, row)
	}
	for _, policy := range config.Tenants {
		if view.Tenant(config.Name, policy.Name) == nil {
			add(policy.Name, nil)
		}
	}
	for _, tenant := range tenants {
		tenant.Due = tenant.Shares / shares
		if usage > 0 {
			tenant.Share = tenant.Usage / usage
		}
	}
	slices.SortFunc(tenants, func(a, b *api.Tenant) int { return strings.Compare(a.Name, b.Name) })
	return tenants
}

// isOver allows for rounding.
func isOver(t *api.Tenant) bool { return t.Share > t.Due*(1+1e-9) }

// ByOveruse puts first the tenant whose share is the largest multiple of its due.
func ByOveruse(a, b *api.Tenant) int {
	return cmp.Or(cmp.Compare(b.Share/b.Due, a.Share/a.Due), strings.Compare(a.Name, b.Name))
}

// MostOver sorts tenants ByOveruse, and names the first few.
func MostOver(tenants []*api.Tenant) (names []string) {
	slices.SortFunc(tenants, ByOveruse)
	for _, tenant := range tenants[:min(len(tenants), tenantsPerAnswer)] {
		names = append(names, tenant.Name)
	}
	return names
}
