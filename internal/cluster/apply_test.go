package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

// What raft syncs together, the store applies together, and tells its subscribers of once.
func TestConcurrentWritesShareCommits(t *testing.T) {
	const clients, each = 64, 10
	n := form(t, 1, patient)[0]
	var commits atomic.Int64
	_, unsubscribe := n.store.Subscribe(func(*state.Changes) { commits.Add(1) })
	defer unsubscribe()
	var writing sync.WaitGroup
	for client := range clients {
		writing.Go(func() {
			for range each {
				_, err := n.Apply(t.Context(), putNamespace(fmt.Sprint("n", client)))
				assert.NoError(t, err)
			}
		})
	}
	writing.Wait()
	t.Logf("%d commits", commits.Load())
	assert.Positive(t, commits.Load())
	assert.Less(t, commits.Load(), int64(clients*each/2))
}

func TestEachWriteOfAGroupGetsItsOwnAnswer(t *testing.T) {
	n := form(t, 1, patient)[0]
	var writing sync.WaitGroup
	for client := range 64 {
		writing.Go(func() {
			if client%2 == 0 {
				_, err := n.Apply(t.Context(), putNamespace(fmt.Sprint("n", client)))
				assert.NoError(t, err)
			} else {
				_, err := n.Apply(t.Context(), putNamespace(fmt.Sprint("not a name ", client, "!")))
				assert.ErrorContains(t, err, fmt.Sprint(" ", client, "!"))
			}
		})
	}
	writing.Wait()
}

// A queue's loop counts on this, to learn the fate of a plan.
func TestABarrierSettlesAWriteThatItsCallerGaveUpOn(t *testing.T) {
	n := form(t, 1, patient)[0]
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for i := range 50 {
		name := fmt.Sprint("n", i)
		_, _ = n.commits.commit(ended, entries(t, putNamespace(name))[0].Data)
		require.NoError(t, n.Barrier(t.Context()))
		require.NotNil(t, n.store.View().Namespace(name))
	}
}
