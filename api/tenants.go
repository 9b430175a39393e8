package api

import (
	"context"
	"net/http"
	"time"
)

// Tenant is what one tenant uses of one queue, and what it is allowed.
type Tenant struct {
	Name string
	// Usage is size (MHz, plus MB, plus the price of GPUs and the like) times seconds, decayed by the queue's half-life.
	Usage float64
	// Share is the tenant's part of all tenants' Usage, from 0 to 1.
	Share float64
	// Queued counts jobs with something left to place, and Running live allocations.
	Queued  int
	Running int
	// Shares is what Usage is divided by before tenants are compared.
	Shares float64
	// Due is Shares as a part of the shares of all the listed tenants, from 0 to 1.
	Due float64
	// OverSince is when Share last rose above Due, while it is above. With OverLonger, it
	// was so already when the server began to sample.
	OverSince  time.Time `json:",omitzero"`
	OverLonger bool      `json:",omitempty"`
	// A limit of 0 is no limit.
	MaxRunning  int
	MaxQueued   int
	MaxPriority int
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
