package cluster

import (
	"errors"
	"os"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

const (
	// maxSpared bounds the log that is kept for a follower that answers but never catches up.
	maxSpared = 4 << 20
	// compactionStep bounds how long a new entry waits behind the deletion of old ones.
	compactionStep = 8192

	// A file of at least rewriteFrom bytes is rewritten if what stays would fill less than one part in rewriteGain.
	rewriteFrom   = 32 << 20
	rewriteGain   = 6
	rewriteSuffix = ".new"
	// copyBytes is how much one transaction of a rewrite copies.
	copyBytes = 4 << 20
)

// compact spares what a follower needs: one that lost its place while loading
// a snapshot would be sent another, and so on for ever.
func (s *logStore) compact(from, to uint64) error {
	if s.needed != nil {
		to = min(to, max(s.needed(), to-min(to, maxSpared), 1)-1)
	}
	if to < from {
		return nil
	}
	s.compacting.Lock()
	defer s.compacting.Unlock()
	defer s.tail.dropThrough(to)
	if s.worthRewriting(to + 1) {
		err := s.rewrite(to + 1)
		if err == nil {
			return nil
		}
		s.logger.Debug("the raft log keeps its size for now", "cause", err)
	}
	defer s.use()()
	for ; from <= to; from += compactionStep {
		if err := s.check(s.bolt.DeleteRange(from, min(to, from+compactionStep-1))); err != nil {
			return err
		}
	}
	return nil
}

// lastEntries returns how many entries at the log's end, up to a limit, fit in so many bytes.
func (s *logStore) lastEntries(limit uint64, bytes int) (count uint64) {
	last, _ := s.LastIndex() // A log that cannot be read has none.
	for entry := new(raft.Log); count < min(limit, last) && s.GetLog(last-count, entry) == nil; count++ {
		if bytes -= sizeOf(entry); bytes < 0 {
			break
		}
	}
	return count
}

func (s *logStore) worthRewriting(first uint64) bool {
	file, err := os.Stat(s.path)
	last, lastErr := s.LastIndex()
	if err != nil || lastErr != nil || last < first || file.Size() < rewriteFrom {
		return false
	}
	staying := last - first + 1
	return s.lastEntries(staying, int(file.Size()/rewriteGain)) == staying
}

// rewrite replaces the file with one that begins at first. A bolt file never
// shrinks, and all of it that was ever read counts as resident memory.
// Writers wait only for the copying of what they added meanwhile.
func (s *logStore) rewrite(first uint64) error {
	fresh, err := openBolt(s.path + rewriteSuffix)
	if err != nil {
		return errors.Join(err, os.Remove(s.path+rewriteSuffix))
	}
	old, err := s.moveTo(fresh, first)
	if err != nil {
		return errors.Join(err, fresh.Close(), os.Remove(s.path+rewriteSuffix))
	}
	_ = old.Close() // Nothing in it is needed, and freeing a large file takes too long to hold the lock.
	return nil
}

func (s *logStore) moveTo(fresh *raftboltdb.BoltStore, next uint64) (old *raftboltdb.BoltStore, err error) {
	s.file.RLock()
	old, conflicts := s.bolt, s.conflicts
	s.file.RUnlock()
	// The second pass leaves next to nothing for the third.
	for range 2 {
		if next, err = copyEntries(old, fresh, next); err != nil {
			return nil, err
		}
	}
	s.file.Lock()
	defer s.file.Unlock()
	if s.conflicts != conflicts {
		return nil, errors.New("entries were replaced while they were being copied")
	}
	if _, err := copyEntries(old, fresh, next); err != nil {
		return nil, err
	}
	if err := copyVote(old, fresh); err != nil {
		return nil, err
	}
	// If this fails, nobody can tell which of the two files a restart would find.
	if err := s.check(rename(s.path+rewriteSuffix, s.path)); err != nil {
		return nil, err
	}
	s.bolt = fresh
	return old, nil
}

// copyEntries copies from next to the end, and returns the index after that.
func copyEntries(from, to *raftboltdb.BoltStore, next uint64) (uint64, error) {
	last, err := from.LastIndex()
	for err == nil && next <= last {
		var batch []*raft.Log
		for bytes := 0; next <= last && bytes < copyBytes; next++ {
			entry := new(raft.Log)
			if err := from.GetLog(next, entry); err != nil {
				return 0, err
			}
			batch, bytes = append(batch, entry), bytes+sizeOf(entry)
		}
		err = to.StoreLogs(batch)
	}
	return next, err
}

func copyVote(from, to *raftboltdb.BoltStore) error {
	for _, key := range voteKeys {
		value, err := from.Get([]byte(key))
		if err == nil {
			err = to.Set([]byte(key), value)
		}
		if err != nil && !errors.Is(err, raftboltdb.ErrKeyNotFound) {
			return err
		}
	}
	return nil
}
