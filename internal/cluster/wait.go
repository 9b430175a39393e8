package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// signal wakes everyone who waits for it. Take the channel before looking at
// what it announces, and no change is missed.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// await bounds the wait for a future. Raft's own timeouts cover only the
// enqueueing, and a future that is still buffered at shutdown never resolves.
func (n *Node) await(ctx context.Context, future raft.Future) error {
	return n.awaitUntil(ctx, future, nil)
}

func (n *Node) awaitUntil(ctx context.Context, future raft.Future, deadline <-chan time.Time) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-deadline:
		return context.DeadlineExceeded
	case <-n.ctx.Done():
		return raft.ErrRaftShutdown
	}
}
