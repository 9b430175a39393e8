package cluster

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

func eager(o *Options) { o.archiveAfter, o.TrailingLogs = time.Millisecond, 1 }

// fillArchive leaves jobs of which every other has finished, all of them archived and behind a snapshot.
func fillArchive(t *testing.T, n *Node, batch string) {
	submit := func(command *state.Command) {
		command.Format = state.Format
		_, err := n.Apply(t.Context(), command)
		require.NoError(t, err)
	}
	config := &state.QueueConfig{Name: "default", HalfLifeMs: 1, Allocator: &state.Plugin{Name: "local"}}
	submit(&state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: config}}})
	stop := new(state.StopJobs)
	for i := range 40 {
		id, source := fmt.Sprint(batch, "-", i), make([]byte, 100*i)
		rand.Read(source)
		spec := &state.Spec{Source: source, Queue: "default", Groups: []*state.Group{{Name: "main", Count: 1}}}
		submit(&state.Command{Action: &state.Command_RegisterJob{RegisterJob: &state.RegisterJob{Namespace: "default", Id: id, Spec: spec}}})
		if i%2 == 0 {
			stop.Jobs = append(stop.Jobs, &state.JobKey{Namespace: "default", Id: id})
		}
	}
	submit(&state.Command{Action: &state.Command_StopJobs{StopJobs: stop}})
	for n.store.Archive(n.store.View().Header().Index) {
	}
	require.NoError(t, n.raft.Snapshot().Error())
}

func snapshotFiles(t *testing.T, n *Node, pattern string) []string {
	found, err := filepath.Glob(n.disk.dir.raftPath(snapshotsDir, "*", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, found)
	return found
}

const tablesOfCopy = copyDir + "/*/*.sst"

func jobsOf(n *Node) (count int) {
	for range n.store.View().Jobs(state.AllNamespaces, "", state.JobID{}) {
		count++
	}
	return count
}

func TestTheArchiveOutlivesRestartsAndReachesNewServers(t *testing.T) {
	t.Parallel()
	leader := form(t, 1, patient, eager, func(o *Options) { o.ServerStabilizationTime = time.Hour })[0]
	fillArchive(t, leader, "first")
	require.NoError(t, leader.Close())
	leader = reopen(t, leader)
	require.Equal(t, 40, jobsOf(leader))
	leaderOf(t, leader)
	fillArchive(t, leader, "second")

	// The follower starts again from the snapshot that it was sent, and then from one of its own.
	follower := join(t, "late", leader)
	for _, takesSnapshot := range []bool{false, true, false} {
		write(t, leader, fmt.Sprint("at-", leader.raft.LastIndex()))
		eventually(t, "it has the same state", func() bool { return stateOf(t, follower) == stateOf(t, leader) })
		if takesSnapshot {
			require.NoError(t, follower.raft.Snapshot().Error())
			snapshotFiles(t, follower, tablesOfCopy)
		}
		require.NoError(t, follower.Close())
		follower = reopen(t, follower)
		require.Equal(t, 80, jobsOf(follower))
	}

	require.NoError(t, follower.Close())
	_, err := Recover(follower.opts.DataDir)
	require.NoError(t, err)
	require.Equal(t, 80, jobsOf(reopen(t, follower)))
}

func TestASnapshotLinksToWhatHasNotChanged(t *testing.T) {
	t.Parallel()
	n := form(t, 1, patient)[0]
	fillArchive(t, n, "job")
	before, err := os.Stat(snapshotFiles(t, n, tablesOfCopy)[0])
	require.NoError(t, err)
	write(t, n, "later")
	require.NoError(t, n.raft.Snapshot().Error())

	after, err := os.Stat(snapshotFiles(t, n, tablesOfCopy)[0])
	require.NoError(t, err)
	require.True(t, os.SameFile(before, after))
	rows, err := os.Stat(snapshotFiles(t, n, "state.bin")[0])
	require.NoError(t, err)
	require.Less(t, rows.Size(), after.Size()/10)
}

func TestABackupHoldsTheArchiveAndARestoreLetsTheOldOneGo(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient, eager)
	leader, _ := leaderOf(t, nodes...)
	fillArchive(t, leader, "saved")
	backup := backUp(t, leader)
	summary, err := Summarize(bytes.NewReader(backup))
	require.NoError(t, err)
	require.Equal(t, map[string]int{state.StatusPending: 20, state.StatusDead: 20}, summary.Jobs)
	fillArchive(t, leader, "later")

	own, err := os.ReadFile(snapshotFiles(t, leader, "state.bin")[0])
	require.NoError(t, err)
	require.ErrorContains(t, leader.operator.Restore(t.Context(), bytes.NewReader(own)), "usher operator snapshot save")

	old := leader.store.View()
	require.NoError(t, leader.operator.Restore(t.Context(), bytes.NewReader(backup)))
	runtime.GC()
	require.NotNil(t, old.Job("default", "later-2"), "a view outlives a restore")
	for _, n := range nodes {
		eventually(t, "it has the backup's jobs, in its one archive", func() bool {
			runtime.GC()
			archives, _ := os.ReadDir(n.disk.dir.raftPath(archivesDir))
			return jobsOf(n) == 40 && len(archives) == 1
		})
	}
}

func TestADamagedArchiveIsNeverServed(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(path string) error{
		"lost": os.Remove,
		"overwritten": func(path string) error {
			data, err := os.ReadFile(path)
			copy(data[len(data)/3:], "noise")
			return cmp.Or(err, os.WriteFile(path, data, 0o600))
		},
	} {
		n := form(t, 1, patient)[0]
		fillArchive(t, n, "job")
		require.NoError(t, n.Close())
		require.NoError(t, damage(snapshotFiles(t, n, tablesOfCopy)[0]))

		opts, store, halted := n.opts, state.NewStore(access.Guard), make(chan error, 100)
		opts.Halt = func(err error) { halted <- err }
		reopened, err := Open(opts, store)
		if err == nil {
			require.Panics(t, func() { _ = store.View().Save(io.Discard) }, name)
			err = <-halted
			require.NoError(t, reopened.Close())
		}
		require.ErrorContains(t, err, "in data_dir "+opts.DataDir, name)
	}
}
