package api

import (
	"context"
	"net/http"
	"time"
)

// Queue is a queue's config and how busy it is.
type Queue struct {
	Name string
	// Version rises with each change of config, and Source says where the last came from.
	Version   uint64
	Source    string
	ApplyTime time.Time
	Paused    bool
	// Drains has those that have not ended.
	Drains []Drain `json:",omitempty"`
	// Allocator is the name of the allocator plugin.
	Allocator string
	// Weights has each weight's multiplier, by name.
	Weights map[string]float64
	// Queued counts jobs with something left to place, and Running live allocations.
	Queued  int
	Running int
	// HCL is the config in force, as a queue block after a comment that names its version: an edited
	// copy is refused once someone else has changed the queue. Queues leaves it out.
	HCL string `json:",omitempty"`
}

// ApplyRequest creates or reconfigures the queues whose blocks it holds.
type ApplyRequest struct {
	// HCL is the text of a config file. Only its queue blocks are applied.
	HCL string
	// File is the name to use in error messages and in the queues' Source.
	File string
	// DryRun changes nothing, and reports how the waiting jobs would move.
	DryRun bool
	// Force applies a config even if a server has yet to install one of its plugins.
	Force bool
}

// ApplyResult is what an ApplyRequest did, or would do.
type ApplyResult struct {
	Queues   []AppliedQueue
	Warnings []string
}

// AppliedQueue is what became of one queue block.
type AppliedQueue struct {
	Name string
	// Version is the one now in force; 0 in the dry run of a new queue.
	Version   uint64
	Created   bool
	Unchanged bool
	// In a dry run, Changes lists the settings that would change, in words.
	Changes []string `json:",omitempty"`
	// In a dry run, Compared is how many jobs were ranked under both configs,
	// Moved how many of them change position, and Moves the first of those in the new order.
	Compared int
	Moved    int
	Moves    []Move
	// In a dry run, TenantsMoved is how many tenants would be added, removed or moved, and TenantMoves the first of those by name.
	TenantsMoved int          `json:",omitempty"`
	TenantMoves  []TenantMove `json:",omitempty"`
	// In a dry run, Evicted counts, up to 10,000, the tasks that the waiting jobs would preempt by the time that
	// all have had their min_runtime, if nothing else changed. Evictions has the first of those.
	Evicted   int           `json:",omitempty"`
	Evictions []LeavingTask `json:",omitempty"`
}

// TenantMove is how a new config would change one tenant's place in the tree.
type TenantMove struct {
	Name string
	// Change is "added", "removed" or "moved".
	Change string
	// From and To are the paths, from the top of the tree, under which its jobs count now and would then.
	From, To []string
	// Queued and Running count the jobs and the live allocations that go with it.
	Queued  int
	Running int
}

// Move is how a new config would change one waiting job's standing.
type Move struct {
	ID           string
	Namespace    string
	Tenant       string
	From, To     int
	FromPriority float64
	ToPriority   float64
}

// Queues lists all queues, by name.
func (c *Client) Queues(ctx context.Context) ([]Queue, error) {
	var queues []Queue
	_, err := c.call(ctx, http.MethodGet, "/v1/queues", nil, nil, &queues)
	return queues, err
}

// Queue returns one queue with its config. Here and in the other methods, an empty name means "default".
func (c *Client) Queue(ctx context.Context, name string) (*Queue, error) {
	return ask[Queue](ctx, c, http.MethodGet, "/v1/queue", params("node_pool", name), nil)
}

// ApplyQueues changes queues live. A config that is refused leaves the old one running.
func (c *Client) ApplyQueues(ctx context.Context, request ApplyRequest) (*ApplyResult, error) {
	return ask[ApplyResult](ctx, c, http.MethodPut, "/v1/queues", nil, request)
}

// DeleteQueue removes a queue that has no unfinished jobs.
func (c *Client) DeleteQueue(ctx context.Context, name string) error {
	_, err := c.call(ctx, http.MethodDelete, "/v1/queue", params("node_pool", name), nil, nil)
	return err
}

// PauseQueue stops a queue from starting jobs. It still takes them, and what runs goes on.
func (c *Client) PauseQueue(ctx context.Context, name string) error {
	_, err := c.call(ctx, http.MethodPut, "/v1/queue/pause", params("node_pool", name), nil, nil)
	return err
}

// ResumeQueue undoes PauseQueue.
func (c *Client) ResumeQueue(ctx context.Context, name string) error {
	_, err := c.call(ctx, http.MethodPut, "/v1/queue/resume", params("node_pool", name), nil, nil)
	return err
}
