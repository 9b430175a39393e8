package cluster

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/cluster/archive"
	"github.com/usher/usher/internal/lib/durable"
	"github.com/usher/usher/state"
)

const (
	snapshotsDir = "snapshots"
	// unfinishedSuffix is what raft adds to a snapshot's folder while it is being written.
	unfinishedSuffix = ".tmp"
	// copyDir, in a snapshot's folder, holds its copy of the archive. Raft removes the two together.
	copyDir = "archive"
)

// snapshotStore is raft's own, but a snapshot that this server took is an increment, with a copy of the archive beside it.
type snapshotStore struct {
	*raft.FileSnapshotStore
	path string
}

// Open returns a snapshot as another server needs it: with the archive's files behind it.
func (s snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	// The files are opened first: if the snapshot is removed in between, it is the second step that fails.
	files := io.NopCloser(io.MultiReader())
	var size int64
	copies, err := os.ReadDir(filepath.Join(s.path, id, copyDir))
	if len(copies) > 0 {
		files, size, err = archive.Stream(filepath.Join(s.path, id, copyDir, copies[0].Name()))
	}
	if err != nil && (len(copies) > 0 || !errors.Is(err, os.ErrNotExist)) {
		return nil, nil, err
	}
	meta, rows, err := s.FileSnapshotStore.Open(id)
	if err != nil {
		return nil, nil, errors.Join(err, files.Close())
	}
	meta.Size += size
	return meta, joinedReader{io.MultiReader(rows, files), rows, files}, nil
}

type joinedReader struct {
	io.Reader
	first, second io.Closer
}

func (r joinedReader) Close() error { return errors.Join(r.first.Close(), r.second.Close()) }

// findCopy returns where a copy of the archive is, or "" if it is another server's.
func (s snapshotStore) findCopy(id string) string {
	snapshots, _ := os.ReadDir(s.path) // The stream has the files too.
	for _, snapshot := range snapshots {
		path := filepath.Join(s.path, snapshot.Name(), copyDir, filepath.Base(id))
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// incrementalSnapshot is a raft.FSMSnapshot.
type incrementalSnapshot struct {
	increment *state.Increment
	snapshots snapshotStore
	// copied closes once the rest is set. There are no files if nothing is archived.
	copied chan struct{}
	path   string
	files  *state.ArchiveFiles
	err    error
}

// takeSnapshot has the archive copied at once. Waiting for Persist would hold up a restore, for which raft may be waiting.
func takeSnapshot(store *state.Store, snapshots snapshotStore) *incrementalSnapshot {
	s := &incrementalSnapshot{increment: store.BeginIncrement(), snapshots: snapshots, copied: make(chan struct{})}
	go func() {
		defer close(s.copied)
		s.increment.CopyArchive(func(from state.Archive) { s.path, s.files, s.err = from.(*archive.DB).Copy() })
	}()
	return s
}

func (s *incrementalSnapshot) Persist(sink raft.SnapshotSink) error {
	<-s.copied
	err := s.err
	if s.files != nil {
		err = moveInto(filepath.Join(s.snapshots.path, sink.ID()+unfinishedSuffix, copyDir), s.path)
	}
	if err == nil {
		err = s.increment.Save(sink, s.files)
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func moveInto(folder, path string) error {
	if err := durable.System.MkdirAll(folder); err != nil {
		return err
	}
	return errors.Join(os.Rename(path, filepath.Join(folder, filepath.Base(path))), durable.System.SyncDir(folder))
}

func (s *incrementalSnapshot) Release() {
	<-s.copied
	_ = os.RemoveAll(s.path) // It is there only if it was not persisted, and the next start would remove it.
}
