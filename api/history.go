package api

import (
	"context"
	"time"
)

// Record is what is kept of a finished job. It outlives the job's collection.
type Record struct {
	// Number is its place in the history, from 0. Only the history's own list gives it.
	Number       uint64 `json:",omitempty"`
	ID           string
	Namespace    string
	ParentID     string
	Queue        string
	Tenant       string
	Owner        string
	BasePriority int
	// Count is the number of allocations asked for; CPU (MHz) and MemoryMB are sums over them.
	Count    int
	CPU      int64
	MemoryMB int64
	// Cores is CPU over the speed of a core where it ran, or over 1,000 MHz if that is not known.
	Cores float64
	// GPUs is a sum over the allocations too.
	GPUs int64
	// Named has the sums of other devices, by type, and of the queue's own resources.
	Named map[string]int64 `json:",omitempty"`
	Gang  bool
	// TimeLimit is the longest of the groups' limits, or 0 for none.
	TimeLimit  time.Duration
	SubmitTime time.Time
	// StartTime is the first placement. It is zero if there was none.
	StartTime  time.Time `json:",omitzero"`
	FinishTime time.Time
	Outcome    Outcome
	ExitCode   int
	Message    string
	// PeakMemoryBytes is that of the allocation that took most, and CPUTime the sum over all
	// that have ended. Both are 0 where the engine does not tell.
	PeakMemoryBytes int64
	CPUTime         time.Duration
	// Placement is nil if the job never started.
	Placement *Placement
	// Preempted is set if some of its tasks were.
	Preempted *Preempted `json:",omitempty"`
}

// Route is how a job came to be next.
type Route string

// The routes to a placement.
const (
	// Head means that the job had the highest adjusted priority.
	Head Route = "head"
	// Overdue means that it had waited longest, and for more than overdue_after.
	Overdue Route = "overdue"
	// Backfill means that it could start without delaying a blocked head.
	Backfill Route = "backfill"
	// Guaranteed means that it was within its tenant's guarantee, in a queue that preempts.
	Guaranteed Route = "guarantee"
	// Expedited means that an admin had put it first.
	Expedited Route = "expedited"
)

// Placement is how a job stood when its first allocation was placed.
type Placement struct {
	Time             time.Time
	Route            Route
	BasePriority     int
	AdjustedPriority float64
	Factors          map[string]Factor
	Waited           time.Duration
}

// History lists finished jobs, in the order in which they finished.
func (c *Client) History(ctx context.Context, options ListOptions) (*Page[Record], error) {
	return list[Record](ctx, c, "/v1/queue/history", options.params())
}
