package api

import (
	"context"
	"net/http"
	"time"
)

// RetryResult counts what a retry has queued.
type RetryResult struct {
	// ID is the job or batch that was retried, which for a parent is its latest.
	ID      string
	Jobs    int
	Indices int
	// Revived counts the jobs that had been skipped, and wait again.
	Revived  int
	Warnings []string
}

// Retry queues again what of a job or a batch failed, timed out or was stopped, and revives what was skipped for it.
func (c *Client) Retry(ctx context.Context, id string) (*RetryResult, error) {
	return ask[RetryResult](ctx, c, http.MethodPut, jobPath(id, "retry"), c.inNamespace(), nil)
}

// JobUpdate changes a job without rerunning any of it. What is 0 or nil stays as it is.
type JobUpdate struct {
	// Group is the one to change. Empty means all.
	Group     string        `json:",omitempty"`
	TimeLimit time.Duration `json:",omitempty"`
	Priority  int           `json:",omitempty"`
	// Throttle is the most tasks, or children of a parent, to run at once. 0 lifts it.
	Throttle *int `json:",omitempty"`
	// CPU is in MHz, and takes the place of Cores, as they do of it.
	CPU      int  `json:",omitempty"`
	Cores    int  `json:",omitempty"`
	MemoryMB int  `json:",omitempty"`
	GPUs     *int `json:",omitempty"`
}

// Update changes a job that waits, runs, or may be retried. Only a group of which nothing runs can change its size.
func (c *Client) Update(ctx context.Context, id string, update JobUpdate) (*JobChange, error) {
	return ask[JobChange](ctx, c, http.MethodPut, jobPath(id, "update"), c.inNamespace(), update)
}

// StopIndicesRequest picks some of an array's indices.
type StopIndicesRequest struct {
	// Group may be empty if the job has only one.
	Group string `json:",omitempty"`
	// Indices is as in "3,10-20".
	Indices string
}

// StopIndicesResult counts those of the indices that had not ended.
type StopIndicesResult struct {
	Stopped int
}

// StopIndices stops some of an array's indices, running or not. The rest go on.
func (c *Client) StopIndices(ctx context.Context, id string, request StopIndicesRequest) (*StopIndicesResult, error) {
	return ask[StopIndicesResult](ctx, c, http.MethodPut, jobPath(id, "stop-indices"), c.inNamespace(), request)
}
