package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/cluster/raftlog"
	"github.com/usher/usher/state"
)

const (
	logDir = "log"
	// An older snapshot could not be used, since the log that follows it is gone.
	keptSnapshots = 1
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
	log, err := raftlog.Open(dir.raftPath(logDir))
	if errors.Is(err, raftlog.ErrDamaged) {
		return nil, errors.Join(fmt.Errorf("%w; %s", err, damageAdvice), dir.Close())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("the raft log in data_dir %s cannot be opened: %w", dir.path, err), dir.Close())
	}
	return &storage{dir: dir, snapshots: snapshots, log: &logStore{Log: log, dataDir: dir.path, halt: opts.Halt}}, nil
}

func (s *storage) Close() error { return errors.Join(s.log.Close(), s.dir.Close()) }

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
	err := loadSnapshot(m.Store, source)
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
