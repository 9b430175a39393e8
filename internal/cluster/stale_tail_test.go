package cluster

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// addStaleTail gives a stopped server entries, up to an index, as if it had led their term and been cut off.
func addStaleTail(t *testing.T, n *Node, upTo uint64) {
	disk, err := openStorage(n.opts)
	require.NoError(t, err)
	defer disk.Close()
	term, last, err := disk.lastEntry()
	require.NoError(t, err)
	var tail []*raft.Log
	for index := last + 1; index <= upTo; index++ {
		tail = append(tail, &raft.Log{Index: index, Term: term, Data: entries(t, putNamespace("stale"))[0].Data})
	}
	require.NotEmpty(t, tail)
	require.NoError(t, disk.log.StoreLogs(tail))
}

// reopenCountingLoads also counts the snapshots that the server loads.
func reopenCountingLoads(t *testing.T, n *Node) (*Node, *atomic.Int32) {
	store, loads := state.NewStore(access.Guard), new(atomic.Int32)
	store.Subscribe(func(changes *state.Changes) {
		if changes.Restored {
			loads.Add(1)
		}
	})
	again, err := Open(n.opts, store)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, again.Close()) })
	return again, loads
}

// requireCaughtUp waits for a follower that should load one snapshot and no more, and then hold only the leader's entries.
func requireCaughtUp(t *testing.T, leader, follower *Node, loads *atomic.Int32) {
	eventually(t, "it loads a snapshot", func() bool { return loads.Load() > 0 })
	write(t, leader, "afterwards")
	eventually(t, "it follows", func() bool { return has(follower, "afterwards")() || loads.Load() > 1 })
	require.EqualValues(t, 1, loads.Load(), "snapshots loaded")
	assert.False(t, has(follower, "stale")())
	for index := range follower.raft.LastIndex() + 1 {
		var entry raft.Log
		if follower.disk.log.GetLog(index, &entry) == nil {
			assert.NotContains(t, string(entry.Data), "stale", "entry %d", index)
		}
	}
}

// leftBehind returns a stopped follower, and a leader that has since begun a new term and compacted its log up to an index.
func leftBehind(t *testing.T) (leader, follower *Node, snapshotIndex uint64) {
	shortLog := func(o *Options) { o.TrailingLogs, o.ServerStabilizationTime = 4, time.Hour }
	leader = form(t, 1, patient, shortLog)[0]
	follower = join(t, "follower", leader, patient, shortLog)
	eventually(t, "it joins", follower.discovery.settled)
	require.NoError(t, follower.Close())
	require.NoError(t, leader.Close())
	leader = reopen(t, leader)
	for i := range 20 {
		write(t, leader, fmt.Sprint("n", i))
	}
	require.NoError(t, leader.snapshotter.takeSnapshot())
	snapshots, err := leader.disk.snapshots.List()
	require.NoError(t, err)
	// It would otherwise still be offering the follower the first entry of that term.
	require.NoError(t, leader.Close())
	return reopen(t, leader), follower, snapshots[0].Index
}

func TestAFollowerWithAStaleTailLoadsOneSnapshotAndKeepsNoneOfTheTail(t *testing.T) {
	t.Parallel()
	for _, pastSnapshot := range []int{-1, 0, 2, 100} {
		t.Run(fmt.Sprint(pastSnapshot, " entries past the snapshot"), func(t *testing.T) {
			t.Parallel()
			leader, follower, snapshotIndex := leftBehind(t)
			addStaleTail(t, follower, uint64(int(snapshotIndex)+pastSnapshot))
			follower, loads := reopenCountingLoads(t, follower)
			requireCaughtUp(t, leader, follower, loads)
		})
	}
}

// addFailedRestore leaves a stopped server as if it had led its term, restored a backup
// at an index, and been cut off. Raft then has a snapshot there, and no entry.
func addFailedRestore(t *testing.T, n *Node, index uint64) {
	disk, err := openStorage(n.opts)
	require.NoError(t, err)
	defer disk.Close()
	term, last, err := disk.lastEntry()
	require.NoError(t, err)
	sink, err := disk.snapshots.Create(raft.SnapshotVersionMax, index, term, n.raft.GetConfiguration().Configuration(), last, n.transport)
	require.NoError(t, err)
	require.NoError(t, n.store.View().Save(sink))
	require.NoError(t, sink.Close())
	require.NoError(t, disk.log.StoreLog(&raft.Log{Index: index + 1, Term: term, Data: entries(t, putNamespace("stale"))[0].Data}))
}

// A restore that is run again on a new cluster has the same index as the one that failed.
func TestALeaderDeposedInARestoreLoadsOneSnapshotOfTheSameIndex(t *testing.T) {
	t.Parallel()
	leader, follower, snapshotIndex := leftBehind(t)
	addFailedRestore(t, follower, snapshotIndex)
	follower, loads := reopenCountingLoads(t, follower)
	loads.Add(-1) // It starts from its own.
	requireCaughtUp(t, leader, follower, loads)
}

func TestALogThatIsAheadOfASnapshotKeepsItsEntries(t *testing.T) {
	t.Parallel()
	disk, err := openStorage(testOptions(t, "ahead").withDefaults())
	require.NoError(t, err)
	defer disk.Close()
	require.NoError(t, disk.log.StoreLog(&raft.Log{Index: 20, Term: 3}))
	assert.False(t, disk.log.fillGap(10, 3))
	assert.NoError(t, disk.log.GetLog(20, new(raft.Log)))
}

// The entry that stands for a snapshot has no content, so a follower that lacks it must get the snapshot instead.
func TestALogBeginsWithTheSnapshotThatItWasSent(t *testing.T) {
	t.Parallel()
	leader, follower, snapshotIndex := leftBehind(t)
	follower, loads := reopenCountingLoads(t, follower)
	requireCaughtUp(t, leader, follower, loads)
	first, err := follower.disk.log.FirstIndex()
	require.NoError(t, err)
	assert.Equal(t, snapshotIndex, first)
}
