package api

import (
	"context"
	"net/http"
	"time"
)

// UsageOptions picks the days and the work that a usage report covers. The zero value is all of it, by tenant.
type UsageOptions struct {
	// Since and Until are the first and the last day, such as "2030-01-15" or "yesterday", in each queue's time zone.
	Since, Until string
	// Month stands for both, such as "2030-01", "this" or "last".
	Month string
	// By is "tenant", "user", "queue" or "day".
	By string
	// Queue, User and Tenant keep only their work. A Tenant includes those below it.
	Queue, User, Tenant string
}

// Consumption is what allocations held, times how long they held it.
type Consumption struct {
	CoreSeconds float64
	// GBSeconds is memory, at 1,024 MB to a GB.
	GBSeconds  float64
	GPUSeconds float64
	// Jobs counts those that first started in the period. The waits are theirs.
	Jobs      int
	MeanWait  time.Duration
	WorstWait time.Duration
}

// UsageRow is one line of a usage report. No work is in the Consumption of two rows, so they add up.
type UsageRow struct {
	// Name is a tenant, a user, a queue or a date.
	Name string
	Consumption
	// Share is the row's part of the work, priced as for fair shares, from 0 to 1. A tenant's is of
	// all that its queue did in the period, and includes the tenants below it. Any other is of the report.
	Share float64
	// Due is the Share that a tenant's shares entitle it to, by today's config. It and the rest are set only by tenant.
	Due    float64 `json:",omitempty"`
	Queue  string  `json:",omitempty"`
	Parent string  `json:",omitempty"`
	// Depth is how many tenants lie above it.
	Depth int `json:",omitempty"`
	// Subtree is set for a tenant with children: its own Consumption and all of theirs.
	Subtree *Consumption `json:",omitempty"`
}

// Usage reports from the ledger, running work included. Rows are by name, and each tenant comes before its children.
func (c *Client) Usage(ctx context.Context, o UsageOptions) ([]UsageRow, error) {
	var rows []UsageRow
	query := params("since", o.Since, "until", o.Until, "month", o.Month, "by", o.By, "node_pool", o.Queue, "user", o.User, "tenant", o.Tenant)
	_, err := c.call(ctx, http.MethodGet, "/v1/report/usage", query, nil, &rows)
	return rows, err
}
