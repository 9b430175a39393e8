package api

import (
	"context"
	"time"
)

// QueueJob is a job that has something left to place.
type QueueJob struct {
	// Position is the job's rank, from 1. Jobs that cannot start, such as held
	// ones, come after all that can.
	Position int
	// ID, Namespace, Owner and the factors' reasons are empty for a job that is out of the token's reach.
	ID        string
	Namespace string
	Owner     string
	Tenant    string
	// BasePriority is the job's priority within the bounds of its queue and tenant.
	BasePriority int
	// AdjustedPriority is BasePriority plus the contribution of each factor.
	AdjustedPriority float64
	// Factors has an entry for each of the queue's weights, by name.
	Factors map[string]Factor
	// Cause is the kind of thing that the job waits for: "resources", "jobs-ahead",
	// "reservation", "preemption", "drain", "held", "dependency", "begin", "throttle", "back-off", "tenant-limit",
	// "quota", "budget", "guarantee", "parent-limit", "set-aside", "paused" or "outage". Reason says it in words.
	Cause  string
	Reason string
	// Waited counts only the time that the job has spent eligible.
	Waited time.Duration
	// Unplaced is how many of its allocations are still to be placed.
	Unplaced int
	// Overdue says that it has waited for the queue's overdue_after.
	Overdue bool `json:",omitempty"`
	// Private says that the job is another's, so the caller cannot change it.
	Private bool `json:",omitempty"`
}

// Factor is one weight's part in a job's adjusted priority.
type Factor struct {
	Weight float64
	// Factor is the plugin's answer, from 0 to 1. One that goes by shares adds up over the levels of the tenant tree, and may leave that range.
	Factor float64
	// Contribution is Weight times Factor.
	Contribution float64
	// Reason is the plugin's own account of its answer, if it gives one.
	Reason string
	// Assumed says that the plugin has not answered, so the least favourable factor stands in.
	Assumed bool
}

// QueueJobs lists a queue's waiting jobs, the next to start first.
func (c *Client) QueueJobs(ctx context.Context, options ListOptions) (*Page[QueueJob], error) {
	return list[QueueJob](ctx, c, "/v1/queue/jobs", options.params())
}
