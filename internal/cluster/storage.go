package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/usher/usher/state"
)

const (
	logFile       = "raft.db"
	keptSnapshots = 2
	// compactionStep bounds how long a new entry waits behind the deletion of old ones.
	compactionStep = 8192
)

// storage is everything that a server keeps on disk.
type storage struct {
	dir       *dataDir
	log       *logStore
	snapshots *raft.FileSnapshotStore
}

func openStorage(opts Options) (*storage, error) {
	dir, err := openDataDir(opts.DataDir, opts.format)
	if err != nil {
		return nil, err
	}
	// A crash leaves behind the snapshot that was being written.
	unfinished, _ := filepath.Glob(dir.raftPath("snapshots", "*.tmp"))
	for _, path := range unfinished {
		_ = os.RemoveAll(path) // It only takes up room.
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir.raftPath(), keptSnapshots, newRaftLogger(opts.Logger))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data_dir %s cannot be used: %w", dir.path, err), dir.Close())
	}
	bolt, err := raftboltdb.New(raftboltdb.Options{
		Path:                    dir.raftPath(logFile),
		MsgpackUseNewTimeFormat: true,
		// Otherwise each commit rewrites the list of free pages, which is long after a compaction.
		BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the raft log %s cannot be opened: %w", dir.raftPath(logFile), err), dir.Close())
	}
	return &storage{dir: dir, snapshots: snapshots, log: &logStore{BoltStore: bolt, path: dir.path, halt: opts.Halt}}, nil
}

func (s *storage) Close() error { return errors.Join(s.log.Close(), s.dir.Close()) }

// logStore halts the server on a failed write. After one, what is on the disk
// is unknown, and a server that went on could win elections and commit nothing.
type logStore struct {
	*raftboltdb.BoltStore
	path string
	halt func(error)
	// needed, if set, returns the first entry that a live follower still lacks.
	needed func() uint64
}

func (s *logStore) check(err error) error {
	if err != nil && !errors.Is(err, bbolt.ErrDatabaseNotOpen) { //nolint:staticcheck // The package that replaces this name holds the same value.
		s.halt(fmt.Errorf("the raft log in data_dir %s cannot be written: %w; free or repair the disk and start the server again", s.path, err))
	}
	return err
}

func (s *logStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *logStore) StoreLogs(entries []*raft.Log) error {
	return s.check(s.BoltStore.StoreLogs(entries))
}

func (s *logStore) Set(key, value []byte) error { return s.check(s.BoltStore.Set(key, value)) }

func (s *logStore) SetUint64(key []byte, value uint64) error {
	return s.check(s.BoltStore.SetUint64(key, value))
}

// maxSpared bounds the log that is kept for a follower that answers but never catches up.
const maxSpared = 4 << 20

// DeleteRange drops a conflicting tail at once. Compaction, which never reaches
// the last entry, goes in steps and spares what a follower needs: one that lost
// its place while loading a snapshot would be sent another, and so on for ever.
func (s *logStore) DeleteRange(from, to uint64) error {
	last, err := s.LastIndex()
	if err != nil {
		return err
	}
	if to >= last {
		return s.check(s.BoltStore.DeleteRange(from, to))
	}
	if s.needed != nil {
		to = min(to, max(s.needed(), to-min(to, maxSpared), 1)-1)
	}
	for ; from <= to; from += compactionStep {
		if err := s.check(s.BoltStore.DeleteRange(from, min(to, from+compactionStep-1))); err != nil {
			return err
		}
	}
	return nil
}

// machine is the state's FSM. It also notes each rise of the format in the
// data directory, so that an older build refuses to start there.
type machine struct {
	state.FSM
	dir *dataDir
}

func newMachine(store *state.Store, dir *dataDir, halt func(error)) machine {
	return machine{FSM: state.FSM{Store: store, Halt: halt}, dir: dir}
}

func (m machine) ApplyBatch(entries []*raft.Log) []any {
	defer m.noteFormat()
	return m.FSM.ApplyBatch(entries)
}

func (m machine) Restore(source io.ReadCloser) error {
	defer m.noteFormat()
	err := m.FSM.Restore(source)
	if errors.Is(err, state.ErrFormat) {
		m.Halt(err)
	}
	return err
}

func (m machine) noteFormat() {
	if format := m.Store.View().Header().Format; format > m.dir.get().Format {
		if err := m.dir.update(func(id *identity) { id.Format = format }); err != nil {
			m.Halt(err)
		}
	}
}
