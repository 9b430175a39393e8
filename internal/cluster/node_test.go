package cluster

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

func TestOneServerLeadsWithoutATimeoutAndKeepsItsWrites(t *testing.T) {
	t.Parallel()
	opts := testOptions(t, "one")
	opts.HeartbeatTimeout, opts.BindAddr = time.Hour, "127.0.0.1:0"
	n := open(t, opts)
	leaderOf(t, n)
	write(t, n, "kept")
	require.NoError(t, n.VerifyRead(t.Context()))
	require.NoError(t, n.Barrier(t.Context()))
	_, err := n.Apply(t.Context(), putNamespace("not a name"))
	require.ErrorIs(t, err, state.ErrInvalid)
	_, err = n.Apply(t.Context(), &state.Command{})
	require.ErrorIs(t, err, state.ErrInvalid)
	require.NoError(t, n.operator.Leave(t.Context()))
	require.NoError(t, n.Close())

	again := open(t, opts)
	seen := make(chan bool, 1)
	again.Lead(func(ctx context.Context, _ uint64) {
		seen <- has(again, "kept")()
		<-ctx.Done()
	})
	assert.True(t, <-seen, "the log is applied before Lead runs")
	assert.Equal(t, n.ID(), again.ID())
	eventually(t, "the new port is recorded", again.discovery.settled)
}

func TestADataDirHasOneServer(t *testing.T) {
	t.Parallel()
	opts := testOptions(t, "one")
	open(t, opts)
	_, err := Open(opts, state.NewStore(access.Guard))
	require.ErrorContains(t, err, fmt.Sprintf("is in use by another usher server (process %d)", os.Getpid()))
}

func TestAClosedServerFreesItsDataDirThoughAChildHasTheLockFile(t *testing.T) {
	t.Parallel()
	opts := testOptions(t, "one")
	n := open(t, opts)
	inherited, err := syscall.Dup(int(n.disk.dir.lock.Fd()))
	require.NoError(t, err)
	defer syscall.Close(inherited)
	require.NoError(t, n.Close())
	open(t, opts)
}

func TestUnusableDataDirsAreRefused(t *testing.T) {
	t.Parallel()
	for want, content := range map[string]string{
		"format 99, written by a newer usher": `{"format": 99, "server_id": {"shape": "unknown"}}`,
		"server.json is damaged":              `{"format": 1`,
		"has a raft log but no server.json":   "",
	} {
		opts := testOptions(t, "one")
		require.NoError(t, open(t, opts).Close())
		file := filepath.Join(opts.DataDir, identityFile)
		require.NoError(t, os.Remove(file))
		if content != "" {
			require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		}
		_, err := Open(opts, state.NewStore(access.Guard))
		assert.ErrorContains(t, err, want)
	}
}

func TestAServerThatLostItsLogDoesNotStartEmpty(t *testing.T) {
	t.Parallel()
	n := form(t, 1)[0]
	write(t, n, "kept")
	require.NoError(t, n.Close())
	log, aside := n.disk.dir.raftPath(logDir), filepath.Join(n.opts.DataDir, "aside")
	require.NoError(t, os.Rename(log, aside))
	_, err := Open(n.opts, state.NewStore(access.Guard))
	require.ErrorContains(t, err, "has lost its raft log")

	require.NoError(t, os.Rename(aside, log))
	eventually(t, "the write is back", has(reopen(t, n), "kept"))
}

func TestAnEntryThatCannotBeReadHaltsTheServer(t *testing.T) {
	t.Parallel()
	opts := testOptions(t, "one").withDefaults()
	var halted error
	opts.Halt = func(err error) { halted = err }
	disk, err := openStorage(opts)
	require.NoError(t, err)
	defer disk.Close()
	require.NoError(t, disk.log.StoreLogs(entries(t, putNamespace("rots"))))
	require.ErrorIs(t, disk.log.GetLog(2, new(raft.Log)), raft.ErrLogNotFound)
	require.NoError(t, halted)

	segments, _ := filepath.Glob(disk.dir.raftPath(logDir, "*"))
	require.NoError(t, os.Truncate(segments[0], 0))
	require.Error(t, disk.log.GetLog(1, new(raft.Log)))
	require.ErrorContains(t, halted, "cannot be read")
}

func TestDataIsPrivate(t *testing.T) {
	t.Parallel()
	n := form(t, 1)[0]
	entries, err := os.ReadDir(n.opts.DataDir)
	require.NoError(t, err)
	require.Len(t, entries, 3)
	for _, entry := range entries {
		info, err := entry.Info()
		require.NoError(t, err)
		assert.Zero(t, info.Mode()&fs.FileMode(0o077), entry.Name())
	}
}

func TestThreeServersSurviveTheirLeader(t *testing.T) {
	t.Parallel()
	leader, followers := leaderOf(t, form(t, 3, patient)...)
	_, err := followers[0].Apply(t.Context(), putNamespace("refused"))
	require.ErrorIs(t, err, ErrNotLeader)
	write(t, followers[0], "before")
	require.NoError(t, leader.Close())
	write(t, followers[1], "after")
	back := reopen(t, leader)
	eventually(t, "the old leader catches up", has(back, "after"))
	assert.True(t, has(back, "before")())
}
