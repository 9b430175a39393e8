package cluster

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

// snapshotter decides when the log is replaced by a snapshot.
type snapshotter struct {
	node    *Node
	unsaved unsaved
}

const (
	// restFactor keeps the snapshots of a large state to about a tenth of the time.
	restFactor = 10
	// trailingBytes bounds the entries that are kept behind a snapshot for no follower in particular.
	trailingBytes = 8 << 20
)

// unsaved measures the work that a restart would replay. Entries alone do not
// tell: one may submit, place or collect a thousand jobs.
type unsaved struct {
	mu          sync.Mutex
	rows, since uint64
	// removed counts those of the rows that went.
	removed uint64
}

func (u *unsaved) count(changes *state.Changes) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if changes.Restored {
		u.rows, u.removed, u.since = 0, 0, changes.Index
	}
	u.rows += uint64(len(changes.Jobs) + len(changes.Allocations))
	u.removed += removals(changes.Jobs) + removals(changes.Allocations)
}

func removals[Row any](changes []state.Change[Row]) (count uint64) {
	for _, change := range changes {
		if change.After == nil {
			count++
		}
	}
	return count
}

// shrinking reports whether most changes were removals. A snapshot then costs less than the last, and frees the disk.
func (u *unsaved) shrinking() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.removed > u.rows/2
}

// claim starts the count afresh at an index, if it has reached the threshold.
func (u *unsaved) claim(index, threshold uint64) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.rows < threshold && index < u.since+threshold {
		return false
	}
	u.rows, u.removed, u.since = 0, 0, index
	return true
}

func (sn *snapshotter) snapshotRegularly() {
	var restUntil time.Time
	var failed bool
	// The jitter keeps the servers from all taking theirs at once.
	for interval := sn.node.opts.SnapshotInterval; ctxtime.Sleep(sn.node.ctx, interval+rand.N(interval/4+1)); {
		began := time.Now()
		if began.Before(restUntil) && !sn.unsaved.shrinking() {
			continue
		}
		if sn.unsaved.claim(sn.node.store.View().Header().Index, sn.node.opts.SnapshotThreshold) || failed {
			failed = sn.takeSnapshot() != nil // Raft logs why.
		}
		restUntil = time.Now().Add(restFactor * time.Since(began))
	}
}

func (sn *snapshotter) takeSnapshot() error {
	config := sn.node.raft.ReloadableConfig()
	// Compaction must leave an entry, or it would look like the dropping of a conflict.
	config.TrailingLogs = max(1, sn.node.disk.log.CountLast(sn.node.opts.TrailingLogs, trailingBytes))
	if err := sn.node.raft.ReloadConfig(config); err != nil {
		return err
	}
	return sn.node.await(sn.node.ctx, sn.node.raft.Snapshot())
}
