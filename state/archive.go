package state

import (
	"iter"
	"sync"
)

// Archive is a sorted key-value store, off the heap, for rows that have stopped changing.
//
// Which rows it holds is each server's own affair: no answer and no saved byte depends on that. It
// need not survive a crash, since a snapshot says which copy of it to start from. It reports no errors,
// since no caller could go on: one that fails must halt the server.
type Archive interface {
	// Write applies edits in order, and returns the contents as they then are.
	Write(edits []Edit) ArchiveView
	// Discard says that nothing more will be written. Its views stay readable.
	Discard()
}

// Edit sets a key or, with a nil value, deletes it.
type Edit struct{ Key, Value []byte }

// ArchiveView is an archive at one instant. It is safe for concurrent use.
type ArchiveView interface {
	// Get returns a copy of a key's value, or nil.
	Get(key []byte) []byte
	// Scan yields the keys from one up to, but without, another. Each pair is valid until the next.
	Scan(from, until []byte, reverse bool) iter.Seq2[[]byte, []byte]
}

// keyspace is the first byte of a key in the archive. These values are stored.
type keyspace byte

const (
	// notArchived is the place of a row that is still in use.
	notArchived keyspace = 0

	waitingJobs         keyspace = 'w'
	finishedJobs        keyspace = 'j'
	jobsByFinish        keyspace = 'f'
	jobsBySkip          keyspace = 'k'
	jobsByEvaluation    keyspace = 'v'
	unsuccessfulJobs    keyspace = 'u'
	jobsByToken         keyspace = 't'
	endedAllocations    keyspace = 'a'
	allocationsByID     keyspace = 'i'
	retiredEvaluations  keyspace = 'e'
	evaluationsByID     keyspace = 'd'
	evaluationsByFinish keyspace = 'r'
	endedBatches        keyspace = 'b'
	ledgerPages         keyspace = 'l'
	records             keyspace = 'h'
	recordsByJob        keyspace = 'n'
)

func (s keyspace) key(key []byte) []byte {
	return append(append(make([]byte, 0, 1+len(key)), byte(s)), key...)
}

// span is the keys from one up to, but without, another.
type span struct{ from, until []byte }

// lastKey is above every key: text is UTF-8, and no number here reaches its top byte.
var lastKey = []byte{0xff, 0xff}

var everything = span{[]byte{}, lastKey}

// prefixed returns the keys that start with prefix.
func prefixed(prefix []byte) span {
	for end := len(prefix); end > 0; end-- {
		if prefix[end-1] != 0xff {
			return span{prefix, append(prefix[:end-1:end-1], prefix[end-1]+1)}
		}
	}
	return span{prefix, lastKey}
}

// startingAt leaves out the keys below one.
func (s span) startingAt(key []byte) span {
	if string(key) > string(s.from) {
		s.from = key
	}
	return s
}

// archived is what a view has beneath its tables. It is nil without an archive.
type archived struct {
	contents ArchiveView
	// pages holds the waiting jobs once more, in memory.
	pages *tables
	// specs are those that archived children share with their parents, by number.
	specs map[uint64]*Spec
	// floors holds the lowest key of the keyspaces that are emptied from the front. An LSM tree
	// keeps deleted keys for a while, and each collection would pass over those of all earlier ones.
	floors map[keyspace][]byte

	mu sync.Mutex
	// decoded spares the readers of one large job, such as a list of its allocations, from decoding it again and again.
	// It also holds a nil row for a key that was not found, since a new job's ID is looked for several times.
	decoded      map[string]any
	decodedBytes int
}

const maxDecodedBytes = 1 << 20

func (a *archived) get(space keyspace, key []byte) []byte {
	if space == waitingJobs {
		return a.waitingJob(key)
	}
	return a.contents.Get(space.key(key))
}

// scan yields keys without their keyspace. Each pair is valid until the next.
func (a *archived) scan(space keyspace, keys span, reverse bool) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		if a == nil {
			return
		}
		switch keys := keys.startingAt(a.floors[space]); {
		case string(keys.from) >= string(keys.until):
		case space == waitingJobs:
			a.scanWaitingJobs(keys, yield)
		default:
			for key, value := range a.contents.Scan(space.key(keys.from), space.key(keys.until), reverse) {
				if !yield(key[1:], value) {
					return
				}
			}
		}
	}
}

func (a *archived) recall(key []byte) any {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.decoded[string(key)]
}

func (a *archived) remember(key []byte, row any, size int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.decoded == nil || a.decodedBytes > maxDecodedBytes {
		a.decoded, a.decodedBytes = map[string]any{}, 0
	}
	a.decoded[string(key)], a.decodedBytes = row, a.decodedBytes+len(key)+size
}
