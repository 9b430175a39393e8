package api

import (
	"cmp"
	"context"

	nomad "github.com/hashicorp/nomad/api"
)

// ListedJob is a job as lists show it: Nomad's entry, and what its client has no field for.
type ListedJob struct {
	nomad.JobListStub
	NodePool string
	Owner    string
}

// Jobs lists the jobs whose ID starts with prefix, by ID. Of the options, Queue and Tenant do not count,
// and an empty Namespace means the client's.
func (c *Client) Jobs(ctx context.Context, prefix string, options ListOptions) (*Page[ListedJob], error) {
	options.Queue, options.Tenant, options.Namespace = "", "", cmp.Or(options.Namespace, c.namespace)
	query := options.params()
	if prefix != "" {
		query.Set("prefix", prefix)
	}
	return list[ListedJob](ctx, c, "/v1/jobs", query)
}
