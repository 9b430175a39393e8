package cluster

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

func BenchmarkApply(b *testing.B) {
	for _, servers := range []int{1, 3} {
		for _, callers := range []int{1, 64} {
			b.Run(fmt.Sprintf("servers=%d/callers=%d", servers, callers), func(b *testing.B) {
				leader, _ := leaderOf(b, form(b, servers, patient)...)
				var next atomic.Int64
				var writers sync.WaitGroup
				b.ResetTimer()
				for range callers {
					writers.Go(func() {
						for next.Add(1) <= int64(b.N) {
							if _, err := leader.Apply(b.Context(), putNamespace("one")); err != nil {
								b.Error(err)
							}
						}
					})
				}
				writers.Wait()
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "entries/s")
			})
		}
	}
}

// BenchmarkFirstLeader runs from Open on an empty directory to the first write.
func BenchmarkFirstLeader(b *testing.B) {
	for b.Loop() {
		n, err := Open(Options{DataDir: b.TempDir()}, state.NewStore(access.Guard))
		require.NoError(b, err)
		require.NoError(b, n.WaitForLeader(b.Context()))
		_, err = n.Apply(b.Context(), putNamespace("one"))
		require.NoError(b, err)
		require.NoError(b, n.Close())
	}
}

// BenchmarkCommitAfterCompaction compares a log from which a million entries
// were deleted with a new one. They take turns, so that both meet the same disk.
func BenchmarkCommitAfterCompaction(b *testing.B) {
	newLog := func() (*logStore, func(size int) time.Duration) {
		disk, err := openStorage(testOptions(b, "one").withDefaults())
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, disk.Close()) })
		var index uint64
		return disk.log, func(size int) time.Duration {
			batch := make([]*raft.Log, size)
			for i := range batch {
				index++
				batch[i] = &raft.Log{Index: index, Term: 1, Data: make([]byte, 100)}
			}
			started := time.Now()
			require.NoError(b, disk.log.StoreLogs(batch))
			return time.Since(started)
		}
	}
	_, commitToNew := newLog()
	compacted, commitToCompacted := newLog()
	for range 1001 {
		commitToCompacted(1000)
	}
	require.NoError(b, compacted.DeleteRange(1, 1_000_000))

	var onNew, onCompacted time.Duration
	for b.Loop() {
		onNew += commitToNew(1)
		onCompacted += commitToCompacted(1)
	}
	b.ReportMetric(float64(onCompacted)/float64(onNew), "compacted/new")
}
