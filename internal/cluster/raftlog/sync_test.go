package raftlog

import (
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/lib/durable"
)

func TestEveryWriteIsSyncedBeforeItReturns(t *testing.T) {
	t.Parallel()
	l, model, random := open(t, t.TempDir()), content{}, rand.New(rand.NewPCG(3, 0))
	var onDisk []byte
	l.sync = func(file durable.File) error {
		require.Equal(t, model, contentOf(t, l), "nothing shows until it is synced")
		onDisk = read(t, file.Name())
		return nil
	}
	for step := range 200 {
		model = change(t, random, l, model)
		require.Equal(t, onDisk, read(t, l.active().file.Name()), "step %d", step)
	}
}

// The null device takes any write, and cannot be synced.
func TestTheSyncReachesTheKernel(t *testing.T) {
	l := open(t, t.TempDir())
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	require.NoError(t, err)
	require.NoError(t, l.active().file.Close())
	l.active().file = null
	require.ErrorContains(t, l.StoreLog(entryOf(1, 1, 30)), "sync")
}

func TestARestartDoesNotBuildOnAWriteWhoseSyncFailed(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	require.NoError(t, l.StoreLog(entryOf(1, 1, 30)))
	acknowledged := contentOf(t, l)
	l.sync = func(durable.File) error { return syscall.EIO }
	require.ErrorIs(t, l.StoreLog(entryOf(2, 1, 30)), syscall.EIO)
	require.NoError(t, l.Close())
	require.Equal(t, acknowledged, contentOf(t, open(t, dir)))
}

func TestACrashWhileASegmentIsMadeLosesNothing(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	require.NoError(t, l.SetUint64(termKey, 7))
	require.NoError(t, l.StoreLog(entryOf(1, 7, 3000)))
	want := contentOf(t, l)
	require.NoError(t, l.Close())
	require.NoError(t, os.WriteFile(segmentPath(dir, 2)+".new", read(t, segmentPath(dir, 1))[:1000], 0o600))

	l = open(t, dir)
	want.entries = append(want.entries, entryOf(2, 7, 30))
	require.NoError(t, l.StoreLog(want.entries[1]))
	require.Len(t, l.segments, 2)
	require.NoError(t, l.Close())
	require.Equal(t, want, contentOf(t, open(t, dir)))
}
