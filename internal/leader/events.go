package leader

import (
	"sync"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// event is a commit, or news of the engine.
type event struct {
	changes *state.Changes

	// from is the config under which the allocator that brings the news was launched.
	from     *state.QueueConfig
	capacity *scheduler.Capacity
	outage   *string
}

// events is a loop's mailbox. It keeps only the last commit's view: through a long
// load, each one's would hold on to all that has been replaced, in memory and in the archive.
type events struct {
	*mailbox[event]

	mu   sync.Mutex
	view *state.View
}

// addCommit gives no signal.
func (e *events) addCommit(changes *state.Changes) {
	e.mu.Lock()
	defer e.mu.Unlock()
	commit := *changes
	commit.View, e.view = nil, changes.View
	e.add(event{changes: &commit})
}

// take gives every commit the view of the last.
func (e *events) take() []event {
	e.mu.Lock()
	defer e.mu.Unlock()
	taken := e.mailbox.take()
	for _, one := range taken {
		if one.changes != nil {
			one.changes.View = e.view
		}
	}
	e.view = nil
	return taken
}
