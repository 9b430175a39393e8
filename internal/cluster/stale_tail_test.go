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

// reopenCountingLoads also counts the snapshots that the server loads, and calls during in each.
func reopenCountingLoads(t *testing.T, n *Node, during ...func()) (*Node, *atomic.Int32) {
	store, loads := state.NewStore(access.Guard), new(atomic.Int32)
	store.Subscribe(func(changes *state.Changes) {
		if changes.Restored {
			loads.Add(1)
			for _, act := range during {
				act()
			}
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

// addSnapshot gives a stopped server the leader's present state as a snapshot, and lets change do the rest.
func addSnapshot(t *testing.T, n, leader *Node, change func(disk *storage, index, term uint64)) {
	disk, err := openStorage(n.opts)
	require.NoError(t, err)
	defer disk.Close()
	view := leader.store.View()
	var last raft.Log
	require.NoError(t, leader.disk.log.GetLog(view.Header().Index, &last))
	sink, err := disk.snapshots.Create(raft.SnapshotVersionMax, last.Index, last.Term, leader.raft.GetConfiguration().Configuration(), 1, n.transport)
	require.NoError(t, err)
	require.NoError(t, view.Save(sink))
	require.NoError(t, sink.Close())
	change(disk, last.Index, last.Term)
}

// requireFollowsUnaided starts a server whose own snapshot is all that it needs.
func requireFollowsUnaided(t *testing.T, leader, follower *Node) {
	follower, loads := reopenCountingLoads(t, follower)
	requireCaughtUp(t, leader, follower, loads)
}

// The leader's snapshot is older, so the follower's store of snapshots would throw it away each time.
func TestAFollowerWhoseSnapshotIsAheadNeedsNoOther(t *testing.T) {
	t.Parallel()
	for name, crashedWithTail := range map[string]bool{"its answers were lost": false, "it crashed before it dropped its tail": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			leader, follower, _ := leftBehind(t)
			for i := range 10 {
				write(t, leader, fmt.Sprint("later", i))
			}
			if crashedWithTail {
				addStaleTail(t, follower, leader.raft.LastIndex()+5)
			}
			addSnapshot(t, follower, leader, func(disk *storage, index, term uint64) {
				if !crashedWithTail {
					require.NoError(t, disk.log.StoreLog(&raft.Log{Index: index, Term: term, Type: raft.LogNoop}))
				}
				require.NoError(t, disk.log.DeleteRange(0, index-4))
			})
			requireFollowsUnaided(t, leader, follower)
		})
	}
}

// Its restore reached the others and the entry after it did not. A restore leaves no entry at its own index.
func TestALeaderDeposedJustAfterARestoreNeedsNoSnapshot(t *testing.T) {
	t.Parallel()
	leader, follower, _ := leftBehind(t)
	write(t, leader, "restored")
	require.NoError(t, leader.snapshotter.takeSnapshot())
	addSnapshot(t, follower, leader, func(disk *storage, index, term uint64) {
		require.NoError(t, disk.log.StoreLog(&raft.Log{Index: index + 1, Term: term, Data: entries(t, putNamespace("stale"))[0].Data}))
	})
	require.NoError(t, leader.Close())
	requireFollowsUnaided(t, reopen(t, leader), follower)
}

func TestAFollowerDropsItsTailEvenIfTheLeaderChangesWhileItLoads(t *testing.T) {
	t.Parallel()
	leader, follower, snapshotIndex := leftBehind(t)
	addStaleTail(t, follower, snapshotIndex+100)
	loading, proceed := make(chan struct{}, 16), make(chan struct{})
	follower, loads := reopenCountingLoads(t, follower, func() {
		loading <- struct{}{}
		<-proceed
	})
	<-loading
	require.NoError(t, leader.Close())
	leader.opts.HeartbeatTimeout = 50 * time.Millisecond
	leader = reopen(t, leader)
	for i := range 100 { // Meanwhile a heartbeat of the new term comes to wait at the follower.
		write(t, leader, fmt.Sprint("later", i))
	}
	close(proceed)
	requireCaughtUp(t, leader, follower, loads)
}
