package api

import (
	"context"
	"net/http"
	"time"
)

// ServerPlugins is what one server has and runs.
type ServerPlugins struct {
	Server string
	// Host is the name of its machine.
	Host  string
	Voter bool
	// Error says why the server could not be asked. The lists are then empty.
	Error     string `json:",omitempty"`
	Installed []InstalledPlugin
	// Running is empty on a follower: only the leader runs plugins.
	Running []RunningPlugin
}

// InstalledPlugin is a built-in plugin, or an executable in plugin_dir.
type InstalledPlugin struct {
	// Kind is "weight" or "allocator".
	Kind string
	Name string
	// Path is empty for a built-in.
	Path string
	// Problem says why it cannot be launched, if that is known.
	Problem string `json:",omitempty"`
}

// RunningPlugin is one queue's use of a plugin.
type RunningPlugin struct {
	Queue string
	Kind  string
	// Name is the block's label, and Plugin the plugin that serves it.
	Name   string
	Plugin string
	// Path is empty for a built-in.
	Path     string
	Version  string
	Protocol int
	// Scope is "job" or "tenant" for a weight that has answered.
	Scope string
	// Health is "starting", "healthy", "degraded" or "down".
	Health string
	// PID is 0 while no process serves.
	PID      int
	Restarts int
	// Calls counts a weight's answered calls, and Latency is the median of the latest.
	Calls   int64
	Latency time.Duration
	// LastError is kept after the plugin has recovered.
	LastError   string    `json:",omitempty"`
	LastErrorAt time.Time `json:",omitzero"`
	// SetAside lists what a weight goes on without, latest first and at most 100.
	SetAside []SetAside `json:",omitempty"`
}

// SetAside is a waiting job, or else a tenant, on which a weight hangs, exits or fails the whole call.
type SetAside struct {
	Namespace string `json:",omitempty"`
	JobID     string `json:",omitempty"`
	Tenant    string `json:",omitempty"`
	Error     string
	// At is when the weight last failed on it.
	At time.Time
}

// Plugins returns the plugins of every server.
func (c *Client) Plugins(ctx context.Context) ([]ServerPlugins, error) {
	servers, err := ask[[]ServerPlugins](ctx, c, http.MethodGet, "/v1/operator/plugins", nil, nil)
	if err != nil {
		return nil, err
	}
	return *servers, nil
}
