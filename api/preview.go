package api

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// Preview is how a queue would stand under other weights.
type Preview struct {
	RankedAt time.Time
	// Ranked counts the jobs that were ranked, which is all that wait.
	Ranked int
	// Front is the first of them in the new order, up to 100.
	Front []PreviewedJob
	// Moved counts the jobs that would move among the first Compared, which is at most 5,000.
	Moved, Compared int
	// Further are the first of those that lie beyond Front, and at most as many.
	Further []PreviewedJob
	// HCL is the queue's block with the new weights.
	HCL string
	// Redacted says that HCL lacks the plugins' own settings, which the token may not see, and so must not be applied.
	Redacted bool
}

// PreviewedJob is a job as it would stand. It has a Cause only if it could not start under any weights.
type PreviewedJob struct {
	QueueJob
	// From and FromPriority are its position and adjusted priority under the weights in force.
	From         int
	FromPriority float64
}

// PreviewWeights ranks a queue's jobs with other multipliers for the named weights. It changes nothing.
func (c *Client) PreviewWeights(ctx context.Context, queue string, weights map[string]float64) (*Preview, error) {
	query := params("node_pool", queue)
	for name, weight := range weights {
		query.Set("weight."+name, strconv.FormatFloat(weight, 'g', -1, 64))
	}
	return ask[Preview](ctx, c, http.MethodGet, "/v1/queue/preview", query, nil)
}
