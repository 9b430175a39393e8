package pluginhost

import (
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/api"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
)

var errReplaced = errors.New("the plugin was stopped, to be replaced by its new executable or settings")

// AllocatorSlot is a queue's allocator across its launches. The server does the
// relaunching, since each launch needs a fresh handover.
type AllocatorSlot struct {
	host   *Host
	member *member
	plugin string

	mu      sync.Mutex
	current *Allocator
	closed  bool
}

// Allocator is a launched and configured allocator plugin.
type Allocator struct {
	allocator.Allocator
	Capabilities *allocator.Capabilities

	instance *instance
	// recorded is closed once the status table shows that the process has ended.
	recorded chan struct{}
}

// AllocatorSlot adds a queue's allocator to the status table, until Close.
func (h *Host) AllocatorSlot(queue, plugin string) *AllocatorSlot {
	return &AllocatorSlot{host: h, plugin: plugin, member: h.join(api.RunningPlugin{Kind: string(base.Allocator), Queue: queue, Name: plugin, Plugin: plugin})}
}

// Launch kills the slot's last process if it still runs, and starts and
// configures another. ctx bounds only the launch.
func (s *AllocatorSlot) Launch(ctx context.Context, config base.Config) (*Allocator, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errStopped
	}
	if s.current != nil {
		s.current.Kill(nil)
	}
	s.member.launching()
	found, err := s.host.find(base.Allocator, s.plugin)
	var a *Allocator
	if err == nil {
		a, err = s.host.launchAllocator(ctx, found, s.member, config)
	}
	if err != nil {
		if ctx.Err() == nil {
			s.member.down(err)
		}
		return nil, err
	}
	s.member.up(a.instance, "", weights.ScopeUnknown)
	s.current = a
	go s.attend(a, config)
	return a, nil
}

// Close kills the slot's process, though not its tasks, and leaves the status table.
func (s *AllocatorSlot) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.current != nil {
		s.current.Kill(nil)
	}
	s.host.leave(s.member)
}

// attend records the process's end. It brings that end about when a working
// replacement has been installed, so that the server launches the new one.
func (s *AllocatorSlot) attend(a *Allocator, config base.Config) {
	defer close(a.recorded)
	for {
		select {
		case <-a.instance.exited:
			if cause := a.instance.reason(); !errors.Is(cause, errStopped) {
				s.member.down(cause)
			}
			return
		case <-s.member.reload:
		}
		if found, err := s.host.find(base.Allocator, s.plugin); err == nil && found.same(a.instance.executable) {
			continue
		}
		if _, err := s.host.CheckAllocator(s.host.life, s.plugin, config); err != nil {
			s.member.note(keptOld(err))
		} else {
			a.instance.kill(errReplaced)
		}
	}
}

func (h *Host) launchAllocator(ctx context.Context, e executable, m *member, config base.Config) (*Allocator, error) {
	if h.inProcess != nil {
		return h.openAllocator(ctx, e, config)
	}
	a := &Allocator{recorded: make(chan struct{})}
	var err error
	a.instance, err = h.launch(ctx, e, m, func(ctx context.Context, in *instance) (err error) {
		a.Allocator = allocator.NewClient(in.conn)
		if a.Capabilities, err = a.Configure(ctx, config); err != nil {
			return in.explainRefusal(err, config)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Run is the plugin's Run. If that fails because the process ended, the error says why it did.
func (a *Allocator) Run(ctx context.Context, session allocator.Session) error {
	err := a.Allocator.Run(ctx, session)
	if code := status.Code(err); ctx.Err() == nil && (code == codes.Unavailable || code == codes.Canceled) {
		return a.instance.explain(status.Error(codes.Unavailable, err.Error()))
	}
	return err
}

// Kill ends the plugin, though not its tasks, and returns once it is gone.
// cause goes in the status table; nil means that nothing was wrong.
func (a *Allocator) Kill(cause error) {
	if cause == nil || errors.Is(cause, context.Canceled) {
		cause = errStopped
	}
	a.instance.stop(cause)
	<-a.recorded
}
