package api

import (
	"context"
	"net/http"
	"net/url"

	nomad "github.com/hashicorp/nomad/api"
)

// JobChange is the answer to a hold, a release or a change of priority.
type JobChange struct {
	ID       string
	Warnings []string
}

// PriorityRequest is the body of a change of priority.
type PriorityRequest struct {
	Priority int
}

// StopRequest picks jobs by any of Tenant, User and Parent.
type StopRequest struct {
	// Queue is the tenant's queue. Empty means "default" with a Tenant and no Parent, and otherwise any.
	Queue  string
	Tenant string
	// Parent is the ID of a parameterized or periodic job in the client's namespace.
	Parent string
	// User is the jobs' owner.
	User string `json:",omitempty"`
	// Running stops what runs as well as what waits.
	Running bool `json:",omitempty"`
}

// StopResult counts the jobs that a StopRequest picked.
type StopResult struct {
	// Stopped counts too those of which a part was waiting, and a part runs on.
	Stopped int
	// RunningJobs still have RunningAllocations between them.
	RunningJobs        int
	RunningAllocations int
	// Denied belong to others, and were left alone.
	Denied int
}

// RegisterHeld registers a job that waits for Release before it may start.
func (c *Client) RegisterHeld(ctx context.Context, request *nomad.JobRegisterRequest) (*nomad.JobRegisterResponse, error) {
	return ask[nomad.JobRegisterResponse](ctx, c, http.MethodPut, "/v1/jobs", params("namespace", c.namespace, "hold", "true"), request)
}

// Hold keeps a job from starting anything more, and stops its wait from counting.
func (c *Client) Hold(ctx context.Context, id string) (*JobChange, error) {
	return ask[JobChange](ctx, c, http.MethodPut, jobPath(id, "hold"), c.inNamespace(), nil)
}

// Release undoes Hold.
func (c *Client) Release(ctx context.Context, id string) (*JobChange, error) {
	return ask[JobChange](ctx, c, http.MethodPut, jobPath(id, "release"), c.inNamespace(), nil)
}

// SetPriority changes a job's base priority. The job keeps its age.
func (c *Client) SetPriority(ctx context.Context, id string, priority int) (*JobChange, error) {
	return ask[JobChange](ctx, c, http.MethodPut, jobPath(id, "priority"), c.inNamespace(), PriorityRequest{priority})
}

// StopWaiting stops what the jobs that the request picks have not yet started.
func (c *Client) StopWaiting(ctx context.Context, request StopRequest) (*StopResult, error) {
	return ask[StopResult](ctx, c, http.MethodPut, "/v1/jobs/stop", c.inNamespace(), request)
}

func (c *Client) inNamespace() url.Values { return params("namespace", c.namespace) }

func jobPath(id, action string) string { return "/v1/job/" + url.PathEscape(id) + "/" + action }
