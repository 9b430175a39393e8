package api

import (
	"context"
	"net/http"
	"time"
)

// ShareHistory is how tenants' shares of a queue have moved.
type ShareHistory struct {
	// Times are the instants of the samples, oldest first.
	Times []time.Time
	// Tenants are those with the largest shares over that time, largest first, or the one asked for.
	Tenants []ShareSeries
}

// ShareSeries has a tenant's Share and Due for each of the Times. They are nil where it was not sampled.
type ShareSeries struct {
	Name  string
	Share []*float64
	Due   []*float64
}

// ShareHistory returns the last span of it, for one tenant or, if that is empty, for the largest.
func (c *Client) ShareHistory(ctx context.Context, queue, tenant string, span time.Duration) (*ShareHistory, error) {
	return ask[ShareHistory](ctx, c, http.MethodGet, "/v1/queue/shares", params("node_pool", queue, "tenant", tenant, "span", span.String()), nil)
}
