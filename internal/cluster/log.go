package cluster

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// logStore is raft's log and vote, in one bolt file.
//
// It halts the server on a failed write. After one, what is on the disk is
// unknown, and a server that went on could win elections and commit nothing.
type logStore struct {
	path, dataDir string
	logger        hclog.Logger
	halt          func(error)
	// needed, if set, returns the first entry that a live follower still lacks.
	needed func() uint64
	tail   logTail
	// compacting keeps apart the compactions after a snapshot that was taken and one that was sent.
	compacting sync.Mutex

	// file is shared by all who use bolt, and held alone to replace it.
	file sync.RWMutex
	bolt *raftboltdb.BoltStore
	// conflicts counts the times that the log has lost its end. It changes under file, held alone.
	conflicts int
}

func openLog(path, dataDir string, opts Options) (*logStore, error) {
	_ = os.Remove(path + rewriteSuffix) // A crash may have left it, and it only takes up room.
	bolt, err := openBolt(path)
	return &logStore{path: path, dataDir: dataDir, logger: opts.Logger, halt: opts.Halt, bolt: bolt}, err
}

func openBolt(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path:                    path,
		MsgpackUseNewTimeFormat: true,
		// Otherwise each commit rewrites the list of free pages, which is long after a compaction.
		BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
}

// use keeps bolt in place until the returned function is called.
func (s *logStore) use() (done func()) {
	s.file.RLock()
	return s.file.RUnlock
}

func (s *logStore) check(err error) error {
	if err != nil && !errors.Is(err, bbolt.ErrDatabaseNotOpen) { //nolint:staticcheck // The package that replaces this name holds the same value.
		s.halt(fmt.Errorf("the raft log in data_dir %s cannot be written: %w; free or repair the disk and start the server again", s.dataDir, err))
	}
	return err
}

func (s *logStore) Close() error {
	defer s.use()()
	return s.bolt.Close()
}

func (s *logStore) FirstIndex() (uint64, error) {
	defer s.use()()
	return s.bolt.FirstIndex()
}

func (s *logStore) LastIndex() (uint64, error) {
	defer s.use()()
	return s.bolt.LastIndex()
}

func (s *logStore) GetLog(index uint64, entry *raft.Log) error {
	if s.tail.get(index, entry) {
		return nil
	}
	defer s.use()()
	return s.bolt.GetLog(index, entry)
}

func (s *logStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *logStore) StoreLogs(entries []*raft.Log) error {
	defer s.use()()
	if err := s.bolt.StoreLogs(entries); err != nil {
		return s.check(err)
	}
	s.tail.add(entries)
	return nil
}

// voteKeys are all that raft keeps beside its log. The store cannot list them, so a rewrite must know them.
var voteKeys = []string{"CurrentTerm", "LastVoteTerm", "LastVoteCand"}

func (s *logStore) Get(key []byte) ([]byte, error) {
	defer s.use()()
	return s.bolt.Get(key)
}

func (s *logStore) GetUint64(key []byte) (uint64, error) {
	defer s.use()()
	return s.bolt.GetUint64(key)
}

func (s *logStore) Set(key, value []byte) error {
	return s.set(key, func() error { return s.bolt.Set(key, value) })
}

func (s *logStore) SetUint64(key []byte, value uint64) error {
	return s.set(key, func() error { return s.bolt.SetUint64(key, value) })
}

func (s *logStore) set(key []byte, write func() error) error {
	if !slices.Contains(voteKeys, string(key)) {
		return fmt.Errorf("raft's key %q would not survive a rewrite of the log", key)
	}
	defer s.use()()
	return s.check(write())
}

// DeleteRange drops a conflicting tail at once. Compaction never reaches the last entry.
func (s *logStore) DeleteRange(from, to uint64) error {
	last, err := s.LastIndex()
	if err != nil {
		return err
	}
	if to < last {
		return s.compact(from, to)
	}
	s.file.Lock()
	defer s.file.Unlock()
	s.conflicts++
	s.tail.clear()
	return s.check(s.bolt.DeleteRange(from, to))
}
