package cluster

import (
	"errors"
	"fmt"
	"os"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/cluster/raftlog"
)

// logStore halts the server on a failed write. After one, what is on the disk
// is unknown, and a server that went on could win elections and commit nothing.
type logStore struct {
	*raftlog.Log
	dataDir string
	halt    func(error)
	// needed, if set, returns the first entry that a live follower still lacks.
	needed   func() uint64
	term     storedTerm
	watchdog watchdog
}

func (s *logStore) check(err error) error {
	if err != nil && !errors.Is(err, raftlog.ErrClosed) {
		s.halt(fmt.Errorf("the raft log in data_dir %s cannot be written: %w; free or repair the disk and start the server again", s.dataDir, err))
	}
	return err
}

// GetLog halts on an entry that cannot be read. A leader would keep its place, and never pass that entry on.
func (s *logStore) GetLog(index uint64, entry *raft.Log) error {
	err := s.Log.GetLog(index, entry)
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) && !errors.Is(err, os.ErrClosed) {
		s.halt(fmt.Errorf("the raft log in data_dir %s cannot be read: %w; %s", s.dataDir, err, damageAdvice))
	}
	return err
}

func (s *logStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *logStore) StoreLogs(entries []*raft.Log) error {
	return s.check(s.watchdog.during(func() error { return s.Log.StoreLogs(entries) }))
}

func (s *logStore) Set(key, value []byte) error { return s.check(s.Log.Set(key, value)) }

func (s *logStore) SetUint64(key []byte, value uint64) error {
	if string(key) == currentTermKey {
		s.term.raise(value)
	}
	return s.check(s.Log.SetUint64(key, value))
}

// maxSpared bounds the log that is kept for a follower that answers but never catches up.
const maxSpared = 4 << 20

// DeleteRange drops a conflicting tail as asked. Compaction, which never reaches
// the last entry, spares what a follower needs: one that lost its place while
// loading a snapshot would be sent another, and so on for ever. It also keeps the
// entry at a snapshot's index, by which a leader finds where this log agrees with its own.
func (s *logStore) DeleteRange(from, to uint64) error {
	last, err := s.LastIndex()
	if err != nil {
		return err
	}
	if to < last && s.needed != nil {
		firstKept := min(to, max(s.needed(), to-min(to, maxSpared)))
		to = max(firstKept, 1) - 1
	}
	return s.check(s.Log.DeleteRange(from, to))
}
