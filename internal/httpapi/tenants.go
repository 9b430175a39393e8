package httpapi

import (
	"net/url"
	"slices"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

func (h *handler) queueTenants(r *request) (any, error) {
	from, err := url.PathUnescape(r.param("next_token"))
	if err != nil {
		return nil, badToken(r.param("next_token"))
	}
	view, queue, err := h.readNamedQueue(r)
	if err != nil {
		return nil, err
	}
	tenants := tenantsOf(view, queue.Config, h.Server.Now())
	r.setTotal(len(tenants))
	return listing[*api.Tenant]{
		rows: slices.Values(tenants),
		keep: func(t *api.Tenant) bool {
			return t.Name >= from && (r.param("tenant") == "" || r.param("tenant") == t.Name)
		},
		token: func(t *api.Tenant) string { return url.PathEscape(t.Name) },
		entry: func(t *api.Tenant) any { return t },
	}.page(r)
}

// tenantsOf returns, by name, the tenants that have used a queue or that its config lists.
func tenantsOf(view *state.View, config *state.QueueConfig, now int64) []*api.Tenant {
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

func (h *handler) resetTenant(r *request) (any, error) {
	if r.param("tenant") == "" {
		return nil, invalid("say whose usage to reset, with tenant=NAME")
	}
	_, err := h.commit(r, &state.Command{Action: &state.Command_ResetUsage{ResetUsage: &state.ResetUsage{Queue: r.queue(), Tenant: r.param("tenant")}}})
	return nil, err
}
