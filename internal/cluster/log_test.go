package cluster

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func openTestLog(t *testing.T, dir string) *logStore {
	log, err := openLog(filepath.Join(dir, logFile), dir, testOptions(t, "one").withDefaults())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, log.Close()) })
	return log
}

func entryOf(index, term uint64, size int) *raft.Log {
	return &raft.Log{Index: index, Term: term, Data: bytes.Repeat([]byte{byte(index + term)}, size)}
}

func sizeOnDisk(t *testing.T, log *logStore) int64 {
	file, err := os.Stat(log.path)
	require.NoError(t, err)
	return file.Size()
}

func TestACompactedLogShrinksAndLosesNothingThatIsWrittenMeanwhile(t *testing.T) {
	t.Parallel()
	const flood, later = 200, 300
	dir := t.TempDir()
	log := openTestLog(t, dir)
	require.NoError(t, log.SetUint64([]byte("CurrentTerm"), 7))
	require.NoError(t, log.Set([]byte("LastVoteCand"), []byte("two")))
	require.ErrorContains(t, log.Set([]byte("Novel"), nil), "would not survive")
	var entries []*raft.Log
	for index := range uint64(flood) {
		entries = append(entries, entryOf(index+1, 1, 256<<10))
	}
	require.NoError(t, log.StoreLogs(entries))
	require.Greater(t, sizeOnDisk(t, log), int64(50<<20))
	assert.LessOrEqual(t, log.tail.bytes, tailBytes)

	compacted := make(chan error)
	go func() { compacted <- log.DeleteRange(1, flood-4) }()
	for index := uint64(flood + 1); index <= later; index++ {
		entries = append(entries, entryOf(index, 1, 100))
		require.NoError(t, log.StoreLog(entries[index-1]))
	}
	require.NoError(t, <-compacted)
	assert.LessOrEqual(t, sizeOnDisk(t, log), int64(8<<20))

	require.NoError(t, log.Close())
	log = openTestLog(t, dir)
	var got raft.Log
	require.ErrorIs(t, log.GetLog(flood-4, &got), raft.ErrLogNotFound)
	for _, entry := range entries[flood-4:] {
		require.NoError(t, log.GetLog(entry.Index, &got))
		require.Equal(t, entry.Data, got.Data)
	}
	term, _ := log.GetUint64([]byte("CurrentTerm"))
	vote, _ := log.Get([]byte("LastVoteCand"))
	assert.Equal(t, []any{uint64(7), "two"}, []any{term, string(vote)})
}

func TestTheLogAgreesWithOneInMemory(t *testing.T) {
	t.Parallel()
	log, model, random := openTestLog(t, t.TempDir()), raft.NewInmemStore(), rand.New(rand.NewPCG(1, 0))
	first, last, term := uint64(1), uint64(0), uint64(1)
	for range 200 {
		switch at := first + random.Uint64N(last+2-first); {
		case at >= last || random.IntN(2) == 0:
			for range 3 {
				last++
				entry := entryOf(last, term, random.IntN(100))
				require.NoError(t, log.StoreLog(entry))
				require.NoError(t, model.StoreLog(entry))
			}
		case random.IntN(3) == 0:
			require.NoError(t, log.DeleteRange(at, last))
			require.NoError(t, model.DeleteRange(at, last))
			last, term = at-1, term+1
		default:
			if random.IntN(2) == 0 {
				require.NoError(t, log.rewrite(at+1))
			}
			require.NoError(t, log.DeleteRange(first, at))
			require.NoError(t, model.DeleteRange(first, at))
			first = at + 1
		}
		for index := first - min(first, 3); index <= last+3; index++ {
			var got, want raft.Log
			require.Equal(t, model.GetLog(index, &want), log.GetLog(index, &got), "entry %d", index)
			require.True(t, want.Term == got.Term && bytes.Equal(want.Data, got.Data), "entry %d", index)
		}
	}
}

func TestAFewEntriesThatChangeManyRowsCallForASnapshot(t *testing.T) {
	var u unsaved
	u.count(&state.Changes{Index: 1000, Restored: true})
	assert.False(t, u.claim(1099, 100))
	u.count(&state.Changes{Jobs: make([]state.Change[state.Job], 60), Allocations: make([]state.Change[state.Allocation], 40)})
	assert.True(t, u.claim(1001, 100))
	assert.False(t, u.claim(1100, 100))
	assert.True(t, u.claim(1101, 100))
}

func TestTheLogBehindASnapshotIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	const entries, size = 40, 400_000
	leader := form(t, 1, patient, func(o *Options) { o.SnapshotInterval, o.SnapshotThreshold = 10*time.Millisecond, entries })[0]
	for i := range entries {
		command := putNamespace("one")
		command.RequestId = fmt.Sprintf("%d%*d", i, size, 0)
		_, err := leader.Apply(t.Context(), command)
		require.NoError(t, err)
	}
	eventually(t, "the log is cut, though it has far fewer than trailing_logs", func() bool {
		first, _ := leader.disk.log.FirstIndex()
		return first > (entries-trailingBytes/size)/2
	})
}
