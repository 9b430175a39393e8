package api

import (
	"context"
	"net/http"
	"time"
)

// Overview is a queue at one instant. It costs the server the same however many jobs wait, so it is the thing to poll.
type Overview struct {
	RankedAt time.Time
	// Waiting counts the jobs that have something left to place.
	Waiting int
	// Front is the first of them, up to 100.
	Front []QueueJob
	// Long says that so many wait that Front holds only jobs that can start,
	// and that listing or explaining any other has the server look at them all.
	Long bool
	// Outage says why the allocator can take no work, if it cannot.
	Outage string
	// Nodes counts those that take work, and Capacity is their sum.
	Nodes    int
	Capacity Capacity
	// Pools are the queue's own resources, by name.
	Pools []Pool
	// Reservations is the room that is kept for jobs which do not fit yet.
	Reservations []Reservation
	// Drains has those that have not ended.
	Drains []Drain `json:",omitempty"`
}

// Reservation is room that is kept for a job. Another may use it only if that is not expected to delay the job.
type Reservation struct {
	// ID, Namespace and Owner are empty for a job that is out of the token's reach.
	ID        string
	Namespace string
	Owner     string
	Tenant    string
	// Resources is the sum over NodeCount nodes, of which NodeNames has the first 10.
	Resources
	NodeCount int
	NodeNames []string
	// Pooled is what it will take of the queue's own resources, by name.
	Pooled map[string]int64 `json:",omitempty"`
	// StartsBy is the latest start that running jobs' time limits allow. It is zero if they do not tell.
	StartsBy time.Time `json:",omitzero"`
}

// Capacity is how much there is of a node, or of several, and who has it.
type Capacity struct {
	// Total is what it could hold if it were empty.
	Total Resources
	// Available is what the engine's other users leave for the queue, Used included.
	Available Resources
	// Used is what the queue's live allocations hold.
	Used Resources
	// Reserved is what waiting jobs will take of it. Some of that may still be Used.
	Reserved Resources
}

// QueueNode is a node that takes a queue's work.
type QueueNode struct {
	ID         string
	Name       string
	Datacenter string
	Class      string
	Capacity
	// Devices has its GPUs and other devices, by model.
	Devices []Device `json:",omitempty"`
	// DeviceFault says why some of its devices may be missing.
	DeviceFault string `json:",omitempty"`
	// Allocations counts the queue's live ones there.
	Allocations int
	// Jobs has the first 3 of their jobs that are within the token's reach.
	Jobs []NodeJob `json:",omitempty"`
}

// NodeJob is a job, and how many live allocations it has on one node.
type NodeJob struct {
	ID          string
	Namespace   string
	Allocations int
}

// LiveAllocation is an allocation that holds resources.
type LiveAllocation struct {
	ID        string
	JobID     string
	Namespace string
	Tenant    string
	Owner     string
	Group     string
	Index     int
	NodeName  string
	Resources
	// Devices has its GPUs and other devices, by model.
	Devices []DeviceGrant `json:",omitempty"`
	// Pooled is its part of the queue's own resources, by name.
	Pooled map[string]int64 `json:",omitempty"`
	// State is "nominated" while others vacate its room, or "starting", "running" or "stopping".
	State string
	// TimeLimit is 0 for none.
	TimeLimit time.Duration
	// EndsBy is when that limit runs out, if it has one.
	EndsBy time.Time `json:",omitzero"`
	// ArrayIndex is Index as its task knows it, from USHER_INDEX.
	ArrayIndex int
	// Placement is how its job stood when this allocation was placed.
	Placement *Placement
	// Private says that the job is another's, so the caller cannot change it.
	Private bool `json:",omitempty"`
}

// Overview returns the front of a queue, and how full its nodes are.
func (c *Client) Overview(ctx context.Context, queue string) (*Overview, error) {
	return ask[Overview](ctx, c, http.MethodGet, "/v1/queue/overview", params("node_pool", queue), nil)
}

// QueueNodes lists the nodes that take a queue's work, by name, with what it holds of each.
func (c *Client) QueueNodes(ctx context.Context, options ListOptions) (*Page[QueueNode], error) {
	return list[QueueNode](ctx, c, "/v1/queue/nodes", options.params())
}

// QueueAllocations lists a queue's live allocations, those of its oldest jobs first.
func (c *Client) QueueAllocations(ctx context.Context, options ListOptions) (*Page[LiveAllocation], error) {
	return list[LiveAllocation](ctx, c, "/v1/queue/allocations", options.params())
}
