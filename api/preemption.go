package api

import (
	"context"
	"net/http"
	"time"
)

// Rule is what gave the right to preempt.
type Rule string

// The rules of preemption.
const (
	// ByGuarantee took room back for a tenant that was below its guarantee.
	ByGuarantee Rule = "guarantee"
	// ByPriority made room for a job whose base priority was higher by the queue's priority_gap.
	ByPriority Rule = "priority"
	// ByExpedite made room for a job that an admin had put first.
	ByExpedite Rule = "expedite"
	// ByDrain emptied a node at a drain's deadline.
	ByDrain Rule = "drain"
)

// Preemption says who preempted a task, and by which rule.
type Preemption struct {
	Rule Rule
	// JobID and Namespace are those of the job that took its room. They are empty for a drain, and for a job out of the token's reach.
	JobID     string
	Namespace string
	// Tenant is that job's or, by a guarantee, the one whose guarantee it was.
	Tenant string
	Time   time.Time
	// Grace is the time from its kill_signal to SIGKILL.
	Grace time.Duration
	// Reason is all that in words.
	Reason string
}

// Preempted sums up how a job's tasks have been preempted.
type Preempted struct {
	Count int
	Last  Preemption
}

// Vacating is what a job waits for whose room is being vacated.
type Vacating struct {
	// Allocations counts its own that wait so.
	Allocations int
	// Leaving has the first 16 of the tasks that they wait to see leave.
	Leaving []LeavingTask
	// DueBy is when the last of those will have had its grace.
	DueBy time.Time
}

// LeavingTask is one that has been preempted, or would be.
type LeavingTask struct {
	// JobID, Namespace and Group are empty for a job out of the token's reach.
	JobID     string
	Namespace string
	Group     string
	// Index is the task's $USHER_INDEX.
	Index    int
	Tenant   string
	NodeName string
	// RanFor is how long it had run, which is the work that is lost.
	RanFor time.Duration
	// Preemption is nil for one that is ending of its own accord.
	Preemption *Preemption
}

// Expedite makes a waiting job its queue's head, with the right to preempt where the queue allows that. It takes an admin.
func (c *Client) Expedite(ctx context.Context, id string) (*JobChange, error) {
	return ask[JobChange](ctx, c, http.MethodPut, jobPath(id, "expedite"), c.inNamespace(), nil)
}

// CancelExpedite returns a job to its place in the order.
func (c *Client) CancelExpedite(ctx context.Context, id string) (*JobChange, error) {
	return ask[JobChange](ctx, c, http.MethodPut, jobPath(id, "expedite"), params("namespace", c.namespace, "cancel", "true"), nil)
}
