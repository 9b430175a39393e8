package raftlog

import (
	"errors"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/durable"
)

const (
	segmentBytes = 16 << 20
	// keptBuffer is the largest buffer that is used again for the next write.
	keptBuffer = 1 << 20
)

// ErrClosed is the error of a write after Close.
var ErrClosed = errors.New("the raft log is closed")

// Log is a raft.LogStore and a raft.StableStore. A write returns once it is on disk.
type Log struct {
	disk         durable.Disk
	dir          string
	segmentBytes int
	sync         func(durable.File) error
	// removing keeps the files going in order, without holding up a write.
	removing sync.Mutex

	// writing serializes the writers, and guards the next two fields.
	writing sync.Mutex
	buffer  []byte
	// failure ends all writing: after one, what is on the disk is unknown.
	failure error

	// mu guards the rest, which changes only while writing is held too.
	mu       sync.RWMutex
	segments []*segment
	places   places
	vote     map[string][]byte
}

// FirstIndex implements raft.LogStore.
func (l *Log) FirstIndex() (uint64, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if len(l.places) == 0 {
		return 0, nil
	}
	return l.places[0].index, nil
}

// LastIndex implements raft.LogStore.
func (l *Log) LastIndex() (uint64, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if len(l.places) == 0 {
		return 0, nil
	}
	return l.places[len(l.places)-1].index, nil
}

// CountLast returns how many entries at the log's end, up to a limit, fit in so many bytes.
func (l *Log) CountLast(limit uint64, bytes int) (count uint64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for i := len(l.places) - 1; i >= 0 && count < limit; i, count = i-1, count+1 {
		if bytes -= int(l.places[i].size); bytes < 0 {
			break
		}
	}
	return count
}

// GetLog implements raft.LogStore.
func (l *Log) GetLog(index uint64, entry *raft.Log) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	at := l.places.from(index)
	if at == len(l.places) || l.places[at].index != index {
		return raft.ErrLogNotFound
	}
	place := l.places[at]
	s, stored := l.segments[place.segment-l.segments[0].number], make([]byte, place.size)
	if _, err := s.file.ReadAt(stored, int64(place.offset)); err != nil {
		return err
	}
	if checksum(stored) != place.checksum || !readEntry(stored, entry) {
		return s.damaged(int(place.offset))
	}
	return nil
}

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore. A crash leaves all of the entries or none.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	frame := newFrame(l.buffer, entriesRecord)
	for _, entry := range entries {
		frame = appendEntry(frame, entry)
	}
	if cap(frame) <= keptBuffer {
		l.buffer = frame
	}
	return l.write(frame)
}

// DeleteRange implements raft.LogStore.
func (l *Log) DeleteRange(first, last uint64) error {
	l.removing.Lock()
	defer l.removing.Unlock()
	spent, err := l.forget(first, last)
	// Oldest first, and each for good before the next, so that no crash leaves a gap.
	for _, s := range spent {
		if err = errors.Join(err, s.file.Close()); err == nil {
			err = errors.Join(l.disk.Remove(s.file.Name()), l.disk.SyncDir(l.dir))
		}
	}
	return err
}

// forget deletes entries, and returns the segments that are no longer needed.
func (l *Log) forget(first, last uint64) (spent []*segment, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.write(order.AppendUint64(order.AppendUint64(newFrame(nil, deletionRecord), first), last)); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.segments) > 1 && (len(l.places) == 0 || l.segments[0].number < l.places[0].segment) {
		spent, l.segments = append(spent, l.segments[0]), l.segments[1:]
	}
	return spent, nil
}

// write stores a frame and then plays its record, as opening would. The caller holds writing.
func (l *Log) write(frame []byte) error {
	if l.failure != nil {
		return l.failure
	}
	if full := l.active(); full.end >= l.segmentBytes {
		if l.failure = full.trim(); l.failure == nil {
			l.failure = l.startSegment(full.number + 1)
		}
	}
	var offset int
	if l.failure == nil {
		offset, l.failure = l.active().append(frame, l.sync)
	}
	if l.failure == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.play(frame[frameHead:], offset)
	}
	return l.failure
}

func (l *Log) active() *segment { return l.segments[len(l.segments)-1] }

func (l *Log) startSegment(number uint32) error {
	s, err := createSegment(l.disk, l.dir, number, voteFrame(l.vote))
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.segments = append(l.segments, s)
	l.mu.Unlock()
	return l.noteNewest()
}

// Close may be called more than once.
func (l *Log) Close() (err error) {
	l.removing.Lock()
	defer l.removing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if errors.Is(l.failure, ErrClosed) {
		return nil
	}
	l.failure = ErrClosed
	for _, s := range l.segments {
		err = errors.Join(err, s.file.Close())
	}
	return err
}
