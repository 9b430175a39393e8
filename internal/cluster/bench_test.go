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
		n, err := Open(Options{DataDir: b.TempDir()}, state.NewStore())
		require.NoError(b, err)
		require.NoError(b, n.WaitForLeader(b.Context()))
		_, err = n.Apply(b.Context(), putNamespace("one"))
		require.NoError(b, err)
		require.NoError(b, n.Close())
	}
}

// BenchmarkCommitAfterCompaction reports the time of a commit once a million
// entries are deleted, as a multiple of its time before they were written.
func BenchmarkCommitAfterCompaction(b *testing.B) {
	for b.Loop() {
		disk, err := openStorage(testOptions(b, "one").withDefaults())
		require.NoError(b, err)
		var index uint64
		commit := func(times, size int) time.Duration {
			started := time.Now()
			for range times {
				batch := make([]*raft.Log, size)
				for i := range batch {
					index++
					batch[i] = &raft.Log{Index: index, Term: 1, Data: make([]byte, 100)}
				}
				require.NoError(b, disk.log.StoreLogs(batch))
			}
			return time.Since(started)
		}
		before := commit(1000, 1)
		commit(1000, 1000)
		require.NoError(b, disk.log.DeleteRange(1, index-1000))
		b.ReportMetric(float64(commit(1000, 1))/float64(before), "after/before")
		require.NoError(b, disk.Close())
	}
}
