package cluster

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/state"
)

// machine is the state's FSM, with an archive on the server's disk. It also notes each rise
// of the format in the data directory, so that an older build refuses to start there.
type machine struct {
	state.FSM
	disk *storage
}

func newMachine(store *state.Store, disk *storage, halt func(error)) (machine, error) {
	empty, err := disk.archives.New()
	if err != nil {
		return machine{}, fmt.Errorf("data_dir %s cannot be used: %w", disk.dir.path, err)
	}
	store.UseArchive(empty)
	return machine{FSM: state.FSM{Store: store, Halt: halt}, disk: disk}, nil
}

var _ raft.BatchingFSM = machine{}

func (m machine) Apply(entry *raft.Log) any { return m.ApplyBatch([]*raft.Log{entry})[0] }

func (m machine) ApplyBatch(entries []*raft.Log) []any {
	defer m.noteFormat()
	return m.FSM.ApplyBatch(entries)
}

func (m machine) Snapshot() (raft.FSMSnapshot, error) {
	return takeSnapshot(m.Store, m.disk.snapshots), nil
}

func (m machine) Restore(source io.ReadCloser) error {
	defer m.noteFormat()
	// The frames are read through this buffer, so it holds the start of the files that follow them.
	from := bufio.NewReaderSize(source, state.FramesBuffer)
	err := loadSnapshot(m.Store, from, func(files *state.ArchiveFiles) (state.Archive, error) {
		if files == nil {
			return m.disk.archives.New()
		} else if path := m.disk.snapshots.findCopy(files.Id); path != "" {
			return m.disk.archives.FromCopy(path, files)
		}
		return m.disk.archives.FromStream(from, files)
	})
	if errors.Is(err, state.ErrFormat) {
		m.Halt(err)
	}
	return err
}

func (m machine) noteFormat() {
	if format := m.Store.View().Header().Format; format > m.disk.dir.get().Format {
		if err := m.disk.dir.update(func(id *identity) { id.Format = format }); err != nil {
			m.Halt(err)
		}
	}
}
