package api

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// Drain keeps new work off a node, or off all of a queue's. Until it begins, a job may start there if its time limit ends before that.
type Drain struct {
	ID    uint64
	Queue string
	// Node is empty for the whole queue.
	Node string
	From time.Time
	// Until is zero if it lasts until it is cancelled.
	Until time.Time `json:",omitzero"`
	// Deadline is when what still runs is preempted, or zero for never.
	Deadline time.Time `json:",omitzero"`
	// InForce says that it has begun.
	InForce bool
	Reason  string
	Author  string
	// Running counts the live allocations that it covers. Only Drains gives it.
	Running int
}

// DrainRequest asks for a drain.
type DrainRequest struct {
	// Node is a node's name or ID, or empty for the whole queue.
	Node string
	// From is zero for now.
	From time.Time `json:",omitzero"`
	// Duration is 0 for until it is cancelled.
	Duration time.Duration
	// Deadline is how long after its start what still runs is preempted, or nil for never.
	Deadline *time.Duration
	Reason   string
}

// Drains lists a queue's drains that have not ended, oldest first.
func (c *Client) Drains(ctx context.Context, queue string) ([]Drain, error) {
	var drains []Drain
	_, err := c.call(ctx, http.MethodGet, "/v1/queue/drains", params("node_pool", queue), nil, &drains)
	return drains, err
}

// StartDrain adds a drain to a queue. Asking again for one that has begun and has no end changes that one.
func (c *Client) StartDrain(ctx context.Context, queue string, request DrainRequest) (*Drain, error) {
	return ask[Drain](ctx, c, http.MethodPut, "/v1/queue/drains", params("node_pool", queue), request)
}

// CancelDrain ends a drain, or keeps it from beginning.
func (c *Client) CancelDrain(ctx context.Context, queue string, id uint64) error {
	_, err := c.call(ctx, http.MethodDelete, "/v1/queue/drains", params("node_pool", queue, "id", strconv.FormatUint(id, 10)), nil, nil)
	return err
}
