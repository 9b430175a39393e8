package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var termKey = []byte("CurrentTerm")

// open gives a log tiny segments, so that a few entries make many.
func open(t testing.TB, dir string) *Log {
	l, err := Open(dir)
	require.NoError(t, err)
	l.segmentBytes = 2000
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	return l
}

func entryOf(index, term uint64, size int) *raft.Log {
	entry := &raft.Log{Index: index, Term: term, Type: raft.LogType(index % 5)}
	if size > 0 {
		entry.Data = bytes.Repeat([]byte{byte(index+term) | 1}, size)
	}
	if index%7 == 0 {
		entry.Extensions, entry.AppendedAt = []byte("more"), time.Unix(int64(index), 5)
	}
	return entry
}

// content is all that a log holds. As a model, it is the naive log.
type content struct {
	entries []*raft.Log
	term    uint64
}

func contentOf(t testing.TB, l *Log) (c content) {
	first, _ := l.FirstIndex()
	last, _ := l.LastIndex()
	for index := first - min(first, 2); index <= last+2; index++ {
		entry := new(raft.Log)
		if err := l.GetLog(index, entry); !errors.Is(err, raft.ErrLogNotFound) {
			require.NoError(t, err)
			c.entries = append(c.entries, entry)
		}
	}
	if len(c.entries) > 0 {
		require.Equal(t, [2]uint64{first, last}, [2]uint64{c.entries[0].Index, c.entries[len(c.entries)-1].Index})
	}
	term, err := l.GetUint64(termKey)
	require.NoError(t, err)
	c.term = term
	return c
}

// change does one thing that raft does, to a log and to its model.
func change(t testing.TB, random *rand.Rand, l *Log, was content) content {
	now := content{slices.Clone(was.entries), was.term}
	first, next := uint64(1), uint64(1)
	if len(was.entries) > 0 {
		first, next = was.entries[0].Index, was.entries[len(was.entries)-1].Index+1
	}
	remove := func(from, to uint64) {
		now.entries = slices.DeleteFunc(now.entries, func(entry *raft.Log) bool { return from <= entry.Index && entry.Index <= to })
	}
	switch at := first + random.Uint64N(next-first+1); random.IntN(16) {
	case 0:
		now.term++
		require.NoError(t, l.SetUint64(termKey, now.term))
	case 1:
		remove(first, at)
		require.NoError(t, l.DeleteRange(first, at))
	case 2:
		remove(at, next)
		require.NoError(t, l.DeleteRange(at, next))
	case 3:
		next = at + random.Uint64N(20) // Over older entries, or after a snapshot's gap.
		remove(next, next+1000)
		fallthrough
	default:
		var batch []*raft.Log
		for i := range 1 + random.Uint64N(4) {
			batch = append(batch, entryOf(next+i, now.term, random.IntN(4)*random.IntN(200)))
		}
		now.entries = append(now.entries, batch...)
		require.NoError(t, l.StoreLogs(batch))
	}
	if len(now.entries) == 0 {
		now.entries = nil
	}
	return now
}

func TestTheLogAgreesWithAListAcrossRestarts(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	l, model := open(t, dir), content{}
	for step := range 600 {
		if model = change(t, random, l, model); random.IntN(20) == 0 {
			require.NoError(t, l.Close())
			l = open(t, dir)
		}
		require.Equal(t, model, contentOf(t, l), "step %d", step)
	}
	require.Greater(t, l.segments[0].number, uint32(50), "segments came and went")
}

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// A power failure leaves any of the last write's sectors on the disk, and the file at any size that it passed through.
func TestAPowerFailureLosesAtMostTheWriteInHand(t *testing.T) {
	t.Parallel()
	const sector = 64
	dir, random := t.TempDir(), rand.New(rand.NewPCG(2, 0))
	l, model, torn := open(t, dir), content{}, 0
	for step := range 300 {
		s, oldest := l.active(), l.segments[0]
		start := s.end
		changed := change(t, random, l, model)
		// Files come and go only once what came before is synced.
		if l.active() != s || l.segments[0] != oldest {
			model = changed
			continue
		}
		require.NoError(t, l.Close())
		whole := read(t, s.file.Name())
		left := slices.Clone(whole)
		for at := start / sector * sector; at < s.end; at += sector {
			if random.IntN(4) == 0 {
				clear(left[max(at, start):min(at+sector, s.end)])
			}
		}
		if random.IntN(4) == 0 {
			left = left[:start+random.IntN(len(left)-start)]
		}
		require.NoError(t, os.WriteFile(s.file.Name(), left, 0o600))
		if bytes.HasPrefix(left, whole[:s.end]) {
			model = changed
		} else {
			torn++
		}
		l = open(t, dir)
		require.Equal(t, model, contentOf(t, l), "step %d", step)
	}
	require.Greater(t, torn, 100)
}

func TestDamageBeforeTheLastWriteIsNeverPassedOver(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	l := open(t, dir)
	l.segmentBytes = 200
	for index := range uint64(8) {
		require.NoError(t, l.StoreLog(entryOf(index+1, 1, 30)))
	}
	require.Len(t, l.segments, 3)
	lastWrite := l.active().end - frameHead - 1 - entrySize(entryOf(8, 1, 30))
	require.NoError(t, l.Close())

	for _, s := range l.segments {
		path, end := s.file.Name(), s.end
		if s == l.active() {
			end = lastWrite
		}
		whole := read(t, path)[:s.end]
		for at := range end {
			flipped := slices.Clone(whole)
			flipped[at] ^= 0x10
			require.NoError(t, os.WriteFile(path, flipped, 0o600))
			_, err := Open(dir)
			require.ErrorIs(t, err, ErrDamaged, "byte %d", at)
			require.ErrorContains(t, err, path)
			require.Equal(t, flipped, read(t, path), "the evidence is kept")
		}
		require.NoError(t, os.WriteFile(path, whole, 0o600))
	}
	require.NoError(t, os.Remove(l.segments[1].file.Name()))
	_, err := Open(dir)
	require.ErrorContains(t, err, l.segments[1].file.Name()+" is missing")
}

func TestAnEntryThatRotsIsNotHandedOut(t *testing.T) {
	l := open(t, t.TempDir())
	require.NoError(t, l.StoreLog(entryOf(1, 1, 30)))
	_, err := l.active().file.WriteAt([]byte{0}, int64(l.active().end-1))
	require.NoError(t, err)
	require.ErrorIs(t, l.GetLog(1, new(raft.Log)), ErrDamaged)
}

func TestNothingIsWrittenAfterAFailedWrite(t *testing.T) {
	l := open(t, t.TempDir())
	healthy := l.active().file
	readOnly, err := os.Open(healthy.Name())
	require.NoError(t, err)
	defer readOnly.Close()
	l.active().file = readOnly
	failure := l.StoreLog(entryOf(1, 1, 30))
	require.Error(t, failure)

	l.active().file = healthy
	require.Equal(t, failure, l.StoreLog(entryOf(1, 1, 30)))
	require.Equal(t, failure, l.SetUint64(termKey, 2))
	require.Equal(t, content{}, contentOf(t, l))
}

func TestCompactionFreesTheDiskBesideWritersAndReaders(t *testing.T) {
	t.Parallel()
	const flood, later = 100, 200
	dir := t.TempDir()
	l := open(t, dir)
	require.NoError(t, l.SetUint64(termKey, 7))
	var entries []*raft.Log
	store := func(size int) {
		entries = append(entries, entryOf(uint64(len(entries)+1), 1, size))
		require.NoError(t, l.StoreLog(entries[len(entries)-1]))
	}
	for range flood {
		store(3000)
	}
	assert.EqualValues(t, 3, l.CountLast(10, 10_000))
	assert.EqualValues(t, 2, l.CountLast(2, 10_000))

	var beside sync.WaitGroup
	beside.Go(func() { assert.NoError(t, l.DeleteRange(1, flood-1)) })
	beside.Go(func() {
		for index := range uint64(flood) {
			if err := l.GetLog(index, new(raft.Log)); err != nil {
				assert.ErrorIs(t, err, raft.ErrLogNotFound)
			}
		}
	})
	for len(entries) < later {
		store(1)
	}
	beside.Wait()
	require.NoError(t, l.Close())
	files, _ := filepath.Glob(filepath.Join(dir, "*"+suffix))
	assert.LessOrEqual(t, len(files), 5)
	assert.Equal(t, content{entries[flood-1:], 7}, contentOf(t, open(t, dir)))
}

func TestASegmentOfANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	head := order.AppendUint64([]byte(magic), format+1)
	require.NoError(t, os.WriteFile(segmentPath(dir, 1), order.AppendUint32(head, checksum(head)), 0o600))
	_, err := Open(dir)
	require.ErrorContains(t, err, fmt.Sprint("has format ", format+1))
}
