package pluginhost

import (
	"context"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
)

// CheckWeight launches a weight plugin just long enough to have it check a
// config. Each line of its error begins with the user's file and line.
func (h *Host) CheckWeight(ctx context.Context, plugin string, config base.Config) (weights.Scope, error) {
	found, err := h.find(base.Weight, plugin)
	if err != nil {
		return weights.ScopeUnknown, locate(err, config)
	}
	in, err := h.launchWeight(ctx, found, h.visitor(found), config)
	if err != nil {
		return weights.ScopeUnknown, locate(err, config)
	}
	in.stop(errStopped)
	return in.client.Scope, nil
}

// CheckAllocator is like CheckWeight, and returns what the allocator can run.
func (h *Host) CheckAllocator(ctx context.Context, plugin string, config base.Config) (*allocator.Capabilities, error) {
	found, err := h.find(base.Allocator, plugin)
	if err != nil {
		return nil, locate(err, config)
	}
	a, err := h.launchAllocator(ctx, found, h.visitor(found), config)
	if err != nil {
		return nil, locate(err, config)
	}
	a.instance.stop(errStopped)
	return a.Capabilities, nil
}

// visitor is a member that the status table does not list.
func (h *Host) visitor(e executable) *member {
	return &member{logger: h.logger.With(string(e.kind), e.name)}
}
