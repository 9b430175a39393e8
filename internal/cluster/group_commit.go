package cluster

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// groupCommit hands raft its entries in bursts. Given them one by one, raft syncs whichever few it has
// whenever the disk is free, and each sync costs the processor more than a request does.
type groupCommit struct {
	node *Node

	mu   sync.Mutex
	open *commitGroup // The group that takes new entries, or nil.
}

type commitGroup struct {
	entries [][]byte
	// futures is set once proposed is closed.
	futures        futures
	proposed, done chan struct{}
	// err, once done is closed, says why the futures have no answer.
	err error
}

// commit returns the FSM's response to an entry. Whatever the error, raft has been given the entry
// or never will be, so a later barrier settles its fate.
func (c *groupCommit) commit(ctx context.Context, entry []byte) (any, error) {
	group, position := c.join(entry)
	select {
	case <-ctx.Done():
		<-group.proposed
		return nil, ctx.Err()
	case <-group.done:
	}
	if group.err != nil {
		return nil, group.err
	}
	future := group.futures[position]
	if err := future.Error(); err != nil {
		return nil, err
	}
	return future.Response(), nil
}

func (c *groupCommit) join(entry []byte) (*commitGroup, int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = &commitGroup{proposed: make(chan struct{}), done: make(chan struct{})}
		go c.propose(c.open)
	}
	c.open.entries = append(c.open.entries, entry)
	return c.open, len(c.open.entries) - 1
}

func (c *groupCommit) propose(group *commitGroup) {
	// The requests that are ready to run go first, and join. An idle server has none, and so adds no delay.
	runtime.Gosched()
	c.mu.Lock()
	c.open = nil
	c.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), applyTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	for _, entry := range group.entries {
		group.futures = append(group.futures, c.node.raft.Apply(entry, max(time.Until(deadline), time.Millisecond)))
	}
	close(group.proposed)
	group.err = c.node.await(ctx, group.futures)
	close(group.done)
}

// futures is a future that ends once all have, each with an error of its own.
type futures []raft.ApplyFuture

func (all futures) Error() error {
	for _, future := range all {
		_ = future.Error()
	}
	return nil
}
