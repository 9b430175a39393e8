package pluginhost

import (
	"context"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
)

// InProcess supplies plugins that need no process, for tests in virtual time. They are supervised like any other.
type InProcess interface {
	Allocator(name string) allocator.Allocator
	Weight(name string, config base.Config) (*weights.Client, error)
}

func inProcessInstance(e executable) *instance {
	return &instance{executable: e, process: &process{exited: make(chan struct{})}}
}

func (h *Host) openAllocator(ctx context.Context, e executable, config base.Config) (a *Allocator, err error) {
	a = &Allocator{Allocator: h.inProcess.Allocator(e.name), instance: inProcessInstance(e), recorded: make(chan struct{})}
	if a.Capabilities, err = a.Configure(ctx, config); err != nil {
		return nil, err
	}
	return a, nil
}

func (h *Host) openWeight(e executable, config base.Config) (*weightInstance, error) {
	client, err := h.inProcess.Weight(e.name, config)
	if err != nil {
		return nil, err
	}
	return &weightInstance{inProcessInstance(e), client}, nil
}
