package cluster

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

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
