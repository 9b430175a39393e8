package api

import (
	"context"
	"net/http"
	"time"
)

// Caller is who the server takes a client for, and what it may do.
type Caller struct {
	// User is who its jobs belong to.
	User string
	// Admin says that it administers the whole cluster.
	Admin bool
	// MayControl says that it may hold, release and stop the jobs that are not Private to it.
	MayControl bool
	// Token is nil where tokens are not in use.
	Token *Token
	// SignedOutAt is when that token was last signed out of the dashboard, if ever.
	SignedOutAt time.Time `json:",omitzero"`
}

// Caller says who the client is. It needs no leader.
func (c *Client) Caller(ctx context.Context) (*Caller, error) {
	return ask[Caller](ctx, c, http.MethodGet, "/v1/caller", nil, nil)
}
