package httpapi

import (
	"sort"
	"sync"

	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/state"
)

// eventRows bounds the changed rows that are kept for event streams, and so how far one may lag or reach back.
const eventRows = 8192

// eventLog holds the latest commits. Nothing is converted or encoded until a stream asks for it.
type eventLog struct {
	mu      sync.Mutex
	commits []*state.Changes
	rows    int
	// dropped is how many commits have left the log, which numbers the rest.
	dropped int
	grown   wake.Broadcast
}

func newEventLog(store *state.Store) *eventLog {
	log := new(eventLog)
	store.Subscribe(log.add)
	return log
}

func rowsIn(commit *state.Changes) int { return len(commit.Jobs) + len(commit.Allocations) }

func (l *eventLog) add(commit *state.Changes) {
	if rowsIn(commit) == 0 && !commit.Restored {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if commit.Restored {
		// One more than there are, so that even a stream that had caught up finds a gap.
		l.commits, l.rows, l.dropped = nil, 0, l.dropped+len(l.commits)+1
	} else {
		kept := *commit
		kept.View = nil
		l.commits, l.rows = append(l.commits, &kept), l.rows+rowsIn(commit)
	}
	for l.rows > eventRows && len(l.commits) > 1 {
		l.rows -= rowsIn(l.commits[0])
		l.commits[0] = nil
		l.commits, l.dropped = l.commits[1:], l.dropped+1
	}
	l.grown.Notify()
}

// seek returns the number of the first commit held whose index is at least index.
func (l *eventLog) seek(index uint64) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dropped + sort.Search(len(l.commits), func(i int) bool { return l.commits[i].Index >= index })
}

// get returns the commit of that number, or else a channel that closes once
// there may be one. With neither, the commit has been dropped.
func (l *eventLog) get(number int) (*state.Changes, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch i := number - l.dropped; {
	case i < 0:
		return nil, nil
	case i < len(l.commits):
		return l.commits[i], nil
	}
	return nil, l.grown.Wait()
}
