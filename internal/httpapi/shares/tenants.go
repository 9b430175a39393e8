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

// Tenants returns, by name, the tenants that have used a queue or that its config lists. It leaves out their Caps.
func Tenants(view *state.View, config *state.QueueConfig, now int64) []*api.Tenant {
	var usage float64
	var working []string
	for row := range view.Tenants(config.Name) {
		usage, working = usage+row.Usage(config, now), append(working, row.Name)
	}
	var tenants []*api.Tenant
	for name, due := range Dues(config, working) {
		policy, row := config.Policy(name), view.TenantRow(config.Name, config.LimitKey(name))
		tenant := &api.Tenant{
			Name: name, Parent: policy.GetParent(), Depth: len(config.Path(name)) - 1, Shares: config.Shares(name), Due: due,
			Usage: row.Usage(config, now), Queued: int(row.GetQueued()), Running: int(row.GetRunning()),
			MaxRunning: int(policy.GetMaxRunning()), MaxQueued: int(policy.GetMaxQueued()), MaxPriority: int(policy.GetMaxPriority()),
		}
		tenant.Share, tenants = Part(tenant.Usage, usage), append(tenants, tenant)
	}
	slices.SortFunc(tenants, func(a, b *api.Tenant) int { return strings.Compare(a.Name, b.Name) })
	return tenants
}

// Part returns one amount as a part of another, from 0 to 1.
func Part(amount, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(1, amount/whole)
}

// WithOwners puts after each tenant for which wanted holds the owners of its own jobs, who divide the due of those equally.
func WithOwners(view *state.View, config *state.QueueConfig, now int64, tenants []*api.Tenant, wanted func(tenant string) bool) (rows []*api.Tenant) {
	childrensDue := map[string]float64{}
	for _, t := range tenants {
		childrensDue[t.Parent] += t.Due
	}
	for _, t := range tenants {
		if rows = append(rows, t); !wanted(t.Name) {
			continue
		}
		owners := slices.DeleteFunc(slices.Collect(view.Owners(config.Name, t.Name)), func(row *state.Tenant) bool { return row.Owner == "" })
		for _, row := range owners {
			usage := row.Usage(config, now)
			rows = append(rows, &api.Tenant{
				Name: t.Name, Parent: t.Parent, Depth: t.Depth, Owner: row.Owner, Running: int(row.Running), Shares: 1,
				Usage: usage, Share: t.Share * Part(usage, t.Usage), Due: (t.Due - childrensDue[t.Name]) / float64(len(owners)),
			})
		}
	}
	return rows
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
