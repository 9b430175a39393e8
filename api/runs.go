package api

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Run is one run of a job. A job that is submitted again under its name has another.
type Run struct {
	// Latest says that no later run has taken its name.
	Latest bool
	// Record is set once it has ended.
	Record *Record
	// Counts has the number of its indexes in each state, going by the latest try of each.
	// The states are those of a RunAllocation, "waiting" and "not started".
	Counts map[string]int
	// Allocations is one page, with failures first, then what is live, the rest, earlier
	// tries and earlier runs. Total counts those of all pages.
	Allocations []RunAllocation
	Total       int
	// Partial says that the job has too many allocations to list. Those listed are the first 10,000,
	// the live ones, and the first to fail for each reason, without earlier tries. Counts covers all.
	Partial bool `json:",omitempty"`
	// Lead is the first of all this run's allocations that has started a task, if any has.
	Lead *RunAllocation
	// Named is the allocation that was asked for, if the job has it.
	Named *RunAllocation
	// NextLaunch is when a periodic job makes its next child.
	NextLaunch time.Time `json:",omitzero"`
}

// RunAllocation is one try of one index.
type RunAllocation struct {
	ID    string
	Group string
	Index int
	// ArrayIndex is Index as its task knows it, from USHER_INDEX.
	ArrayIndex int
	// Try counts from 1.
	Try int
	// Earlier is "try" if the index has been or will be tried again, "run" if this is not of the run at all, and else empty.
	Earlier string
	// State is "nominated" while others vacate its room, or "starting", "running", "stopping", "succeeded", "failed", "timed-out", "stopped", "lost" or "withdrawn".
	State   string
	Message string
	// StopCause says why usher stopped it, if it did: "job-stopped", "job-updated", "index-stopped", "gang-failed" or "preempted".
	StopCause  string      `json:",omitempty"`
	Preemption *Preemption `json:",omitempty"`
	NodeName   string
	Resources
	// Devices has its GPUs and other devices, by model.
	Devices []DeviceGrant `json:",omitempty"`
	// Pooled is its part of the queue's own resources, by name.
	Pooled    map[string]int64 `json:",omitempty"`
	PlaceTime time.Time
	EndTime   time.Time `json:",omitzero"`
	// Private says that the caller can read neither its logs nor its tasks' messages.
	Private bool
	// Tasks has the one that failed first at its head.
	Tasks []RunTask
}

// RunTask is one task of an allocation.
type RunTask struct {
	Name             string
	Started          bool
	ExitCode, Signal int
	// Message is the engine's, and may quote the task's output.
	Message string
	// Both are 0 where the engine does not tell.
	PeakMemoryBytes int64
	CPUTime         time.Duration
}

// Followers are the jobs that would be skipped if a job did not succeed, or a parent's children did not.
type Followers struct {
	Count int
	// IDs are the first 10 of those that the token may know of.
	IDs []string
}

// Run returns the latest run of a job, with its first 100 allocations.
func (c *Client) Run(ctx context.Context, id string) (*Run, error) {
	return ask[Run](ctx, c, http.MethodGet, "/v1/run/"+url.PathEscape(id), c.inNamespace(), nil)
}

// Followers returns what stopping a job would cause to be skipped. It has the server look at every job of the namespace.
func (c *Client) Followers(ctx context.Context, id string) (*Followers, error) {
	return ask[Followers](ctx, c, http.MethodGet, "/v1/followers/"+url.PathEscape(id), c.inNamespace(), nil)
}
