package cluster

import (
	"sync"

	"github.com/hashicorp/raft"
)

// tailBytes bounds the entries held in memory. Raft's own cache goes by their
// number, and would hold a gigabyte of large ones long after a flood.
const tailBytes = 4 << 20

// logTail holds the log's last entries, which are read again to be replicated and applied.
type logTail struct {
	mu      sync.Mutex
	entries []*raft.Log
	bytes   int
}

// sizeOf allows for what stands around an entry's data.
func sizeOf(entry *raft.Log) int { return len(entry.Data) + 128 }

func (t *logTail) add(entries []*raft.Log) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, entry := range entries {
		if len(t.entries) > 0 && entry.Index != t.entries[len(t.entries)-1].Index+1 {
			t.entries, t.bytes = nil, 0
		}
		// A copy, since the leader's entry lies inside the future that holds its answer.
		t.entries, t.bytes = append(t.entries, new(*entry)), t.bytes+sizeOf(entry)
	}
	for t.bytes > tailBytes {
		t.dropFirst()
	}
}

func (t *logTail) dropFirst() {
	t.bytes -= sizeOf(t.entries[0])
	t.entries[0], t.entries = nil, t.entries[1:]
}

func (t *logTail) dropThrough(index uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.entries) > 0 && t.entries[0].Index <= index {
		t.dropFirst()
	}
}

func (t *logTail) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries, t.bytes = nil, 0
}

func (t *logTail) get(index uint64, entry *raft.Log) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.entries) == 0 || index < t.entries[0].Index || index-t.entries[0].Index >= uint64(len(t.entries)) {
		return false
	}
	*entry = *t.entries[index-t.entries[0].Index]
	return true
}
