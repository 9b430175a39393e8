package raftlog

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// threeSegments returns a closed log, and what it holds.
func threeSegments(t *testing.T) (*Log, content) {
	l := open(t, t.TempDir())
	for index := range uint64(3) {
		require.NoError(t, l.StoreLog(entryOf(index+1, 1, 3000)))
	}
	require.Len(t, l.segments, 3)
	held := contentOf(t, l)
	require.NoError(t, l.Close())
	return l, held
}

func TestTheLossOfTheNewestSegmentsIsNoticedUntilTheyAreBack(t *testing.T) {
	l, held := threeSegments(t)
	for number := uint32(3); number > 0; number-- {
		require.NoError(t, os.Rename(segmentPath(l.dir, number), segmentPath(l.dir, number)+".aside"))
		_, err := Open(l.dir)
		require.ErrorIs(t, err, ErrDamaged)
		require.ErrorContains(t, err, segmentPath(l.dir, 3)+" is missing")
	}
	for number := uint32(3); number > 0; number-- {
		require.NoError(t, os.Rename(segmentPath(l.dir, number)+".aside", segmentPath(l.dir, number)))
	}
	require.Equal(t, held, contentOf(t, open(t, l.dir)))
}

func TestALogThatDoesNotNameItsNewestSegmentOpensAndThenDoes(t *testing.T) {
	l, held := threeSegments(t)
	require.NoError(t, os.Remove(filepath.Join(l.dir, "newest")))
	l = open(t, l.dir)
	require.Equal(t, held, contentOf(t, l))
	require.NoError(t, l.Close())

	require.NoError(t, os.Remove(segmentPath(l.dir, 3)))
	_, err := Open(l.dir)
	require.ErrorIs(t, err, ErrDamaged)
}

func TestAnUnreadableNameOfTheNewestSegmentIsRefused(t *testing.T) {
	l, _ := threeSegments(t)
	path := filepath.Join(l.dir, "newest")
	require.NoError(t, os.WriteFile(path, []byte("three"), 0o600))
	_, err := Open(l.dir)
	require.ErrorContains(t, err, path+" should hold the number")
}
