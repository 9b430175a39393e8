package api

import (
	"context"
	"net/http"
	"time"
)

// Tenant is what one tenant uses of one queue, and what it is allowed. Its figures include the tenants below it.
type Tenant struct {
	Name string
	// Parent is empty at the top of the tree, and Depth is how many tenants lie above it.
	Parent string `json:",omitempty"`
	Depth  int    `json:",omitempty"`
	// Owner is set on a row that is one owner's part of the tenant's own jobs. It has Usage, Share, Running and Due.
	Owner string `json:",omitempty"`
	// Usage is size (MHz, plus MB, plus the price of GPUs and the like) times seconds, decayed by the queue's half-life.
	Usage float64
	// Share is the tenant's part of all tenants' Usage, from 0 to 1.
	Share float64
	// Queued counts jobs with something left to place, and Running live allocations.
	Queued  int
	Running int
	// Shares is what Usage is divided by before tenants are compared.
	Shares float64
	// Due is the Share that it is entitled to, from 0 to 1: its parent's, divided among the children by their Shares.
	Due float64
	// OverSince is when Share last rose above Due, while it is above. With OverLonger, it
	// was so already when the server began to sample.
	OverSince  time.Time `json:",omitzero"`
	OverLonger bool      `json:",omitempty"`
	// A limit of 0 is no limit.
	MaxRunning  int
	MaxQueued   int
	MaxPriority int
	// Quota is the most that it may hold at once, and Guarantee what it can take back by preemption.
	Quota     *Allowance `json:",omitempty"`
	Guarantee *Allowance `json:",omitempty"`
	Budget    *Budget    `json:",omitempty"`
}

// Allowance is a quota or a guarantee, by resource: "cores", "memory" in MB, "gpu", or another that the queue names.
type Allowance struct {
	Amounts map[string]float64
	// Held is what counts against it now. A guarantee has none in a queue that does not preempt.
	Held map[string]float64
}

// Budget is where a tenant's budget stands in the current period.
type Budget struct {
	// Period is "day", "week", "month", "quarter" or "year", and Renews is when the next begins.
	Period string
	Renews time.Time
	// Each is nil if the budget does not bound it.
	CoreHours *BudgetHours `json:",omitempty"`
	GPUHours  *BudgetHours `json:",omitempty"`
}

// BudgetHours is one resource's part of a Budget.
type BudgetHours struct {
	// Budget is what the config gives, and Granted what admins have added for this period.
	Budget, Granted float64
	// Spent is what ended allocations consumed, and Committed what live ones will have if they run to their time limits.
	Spent, Committed float64
	// Left is what new jobs may commit. It is never below 0.
	Left float64
}

// BudgetGrant adds to a budget for its current period. A negative amount takes back an earlier grant.
type BudgetGrant struct {
	CoreHours float64
	GPUHours  float64
}

// QueueTenants lists, by name, the tenants that a queue's config names or that have used it.
func (c *Client) QueueTenants(ctx context.Context, options ListOptions) (*Page[Tenant], error) {
	return list[Tenant](ctx, c, "/v1/queue/tenants", options.params())
}

// ResetTenant forgets a tenant's past usage of a queue.
func (c *Client) ResetTenant(ctx context.Context, queue, tenant string) error {
	_, err := c.call(ctx, http.MethodPut, "/v1/queue/tenants/reset", params("node_pool", queue, "tenant", tenant), nil, nil)
	return err
}

// TenantTree is QueueTenants with each tenant before its children. With options.Tenant, it starts at that one.
// With owners, a tenant is followed by a row for each owner of its own jobs, where the token reaches them.
func (c *Client) TenantTree(ctx context.Context, options ListOptions, owners bool) (*Page[Tenant], error) {
	query := options.params()
	if query.Set("order", "tree"); owners {
		query.Set("owners", "true")
	}
	return list[Tenant](ctx, c, "/v1/queue/tenants", query)
}

// GrantBudget returns the tenant's budget as it then stands.
func (c *Client) GrantBudget(ctx context.Context, queue, tenant string, grant BudgetGrant) (*Budget, error) {
	return ask[Budget](ctx, c, http.MethodPut, "/v1/queue/tenants/grant", params("node_pool", queue, "tenant", tenant), grant)
}
