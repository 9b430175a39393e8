package pluginhost

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
)

// stubAllocator runs until it is killed, or crashes if its queue is so named.
type stubAllocator struct{}

func serveStubAllocator() { allocator.Serve(stubAllocator{}) }

func (stubAllocator) Configure(_ context.Context, config base.Config) (*allocator.Capabilities, error) {
	return &allocator.Capabilities{Gangs: true}, config.Decode(&struct{}{})
}

func (stubAllocator) Run(ctx context.Context, session allocator.Session) error {
	if session.Handover.Queue == "crash" {
		panic("engine on fire")
	}
	<-ctx.Done()
	return nil
}

func (stubAllocator) Logs(context.Context, *allocator.LogsRequest, io.Writer) error { return nil }

func session(queue string) allocator.Session {
	return allocator.Session{
		Handover: &allocator.Handover{Queue: queue},
		Report:   func(context.Context, *allocator.Report) error { return nil },
	}
}

func TestAllocatorStatusSpansItsLaunches(t *testing.T) {
	t.Parallel()
	h := newHost(t, Options{})
	slot := h.AllocatorSlot("q", "stub")
	a, err := slot.Launch(t.Context(), block(""))
	require.NoError(t, err)
	require.True(t, a.Capabilities.Gangs)
	err = a.Run(t.Context(), session("crash"))
	require.ErrorContains(t, err, "panic: engine on fire")
	a.Kill(err)
	require.Equal(t, Down, h.Status()[0].Health)

	a, err = slot.Launch(t.Context(), block(""))
	require.NoError(t, err)
	status := h.Status()[0]
	require.Equal(t, Healthy, status.Health)
	require.Equal(t, 1, status.Restarts)
	require.Contains(t, status.LastError, "engine on fire")
	a.Kill(errors.New("lost the engine"))
	require.Equal(t, "lost the engine", h.Status()[0].LastError)

	slot.Close()
	require.Empty(t, h.Status())
	_, err = slot.Launch(t.Context(), block(""))
	require.ErrorIs(t, err, errStopped)
}

func TestReloadEndsAChangedAllocator(t *testing.T) {
	t.Parallel()
	h := newHost(t, Options{})
	a, err := h.AllocatorSlot("q", "stub").Launch(t.Context(), block(""))
	require.NoError(t, err)
	h.Reload("", map[string]Settings{"stub": {Env: map[string]string{"A": "1"}}})
	require.ErrorIs(t, a.Run(t.Context(), session("q")), errReplaced)
}

func TestCheckAllocatorPointsAtTheUsersLine(t *testing.T) {
	t.Parallel()
	_, err := newHost(t, Options{}).CheckAllocator(t.Context(), "stub", block("\ncpu = 1"))
	require.Error(t, err)
	require.Regexp(t, `^server.hcl:21,.*"cpu" is not expected`, err.Error())
}
