package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/cluster/archive"
	"github.com/usher/usher/internal/cluster/raftlog"
)

const (
	logDir      = "log"
	archivesDir = "archives"
	// An older snapshot could not be used, since the log that follows it is gone.
	keptSnapshots = 1
)

// storage is everything that a server keeps on disk.
type storage struct {
	dir       *dataDir
	log       *logStore
	snapshots snapshotStore
	archives  *archive.Folder
}

func openStorage(opts Options) (*storage, error) {
	dir, err := openDataDir(opts.DataDir, opts.format)
	if err != nil {
		return nil, err
	}
	// A crash leaves behind the snapshot that was being written.
	unfinished, _ := filepath.Glob(dir.raftPath(snapshotsDir, "*"+unfinishedSuffix))
	for _, path := range unfinished {
		_ = os.RemoveAll(path) // It only takes up room.
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir.raftPath(), keptSnapshots, newRaftLogger(opts.Logger))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data_dir %s cannot be used: %w", dir.path, err), dir.Close())
	}
	archives, err := archive.OpenFolder(dir.raftPath(archivesDir), opts.Logger, func(err error) {
		opts.Halt(fmt.Errorf("the archive in data_dir %s cannot be used: %w; %s", dir.path, err, archiveAdvice(err)))
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data_dir %s cannot be used: %w", dir.path, err), dir.Close())
	}
	log, err := raftlog.Open(dir.raftPath(logDir))
	if errors.Is(err, raftlog.ErrDamaged) {
		return nil, errors.Join(fmt.Errorf("%w; %s", err, damageAdvice), dir.Close())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("the raft log in data_dir %s cannot be opened: %w", dir.path, err), dir.Close())
	}
	return &storage{
		dir: dir, snapshots: snapshotStore{snapshots, dir.raftPath(snapshotsDir)}, archives: archives,
		log: &logStore{Log: log, dataDir: dir.path, halt: opts.Halt},
	}, nil
}

func (s *storage) Close() error {
	s.archives.Close()
	return errors.Join(s.log.Close(), s.dir.Close())
}

func archiveAdvice(err error) string {
	if _, fromDisk := errors.AsType[syscall.Errno](err); fromDisk && !errors.Is(err, fs.ErrNotExist) {
		return "free or repair the disk and start the server again"
	}
	return damageAdvice
}
