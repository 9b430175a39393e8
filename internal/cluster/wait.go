package cluster

import (
	"context"

	"github.com/hashicorp/raft"
)

// await bounds the wait for a future. Raft's own timeouts cover only the
// enqueueing, and a future that is still buffered at shutdown never resolves.
func (n *Node) await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-n.ctx.Done():
		return raft.ErrRaftShutdown
	}
}
