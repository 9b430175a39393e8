package leader

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// queue is one queue at work on the leader.
type queue struct {
	leader  *leadership
	name    string
	logger  hclog.Logger
	runner  *runner
	events  *events
	queries *mailbox[*query]
	// arrivals signals new jobs among the events. They alone may be left a moment.
	arrivals chan struct{}
	shared   sharedRanking
	// version counts the rounds that may have changed what waits.
	version atomic.Uint64
	// reconfiguring has room for one, who may store the successor: a standby under the config that is being committed.
	reconfiguring chan struct{}
	successor     atomic.Pointer[standby]
	// ended closes once the loop serves no more queries.
	ended chan struct{}
}

func newQueue(l *leadership, name string) *queue {
	q := &queue{
		leader: l, name: name, logger: l.logger.With("queue", name),
		events: &events{mailbox: newMailbox[event]()}, queries: newMailbox[*query](), arrivals: make(chan struct{}, 1), ended: make(chan struct{}),
		reconfiguring: make(chan struct{}, 1),
	}
	q.runner = &runner{leader: l, queue: name, logger: q.logger, tell: q.events.put}
	return q
}

// run returns once ctx is done or the queue is deleted, and its plugins are gone.
func (q *queue) run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	defer close(q.ended)
	ctx, end := context.WithCancel(ctx)
	defer end()

	view, unsubscribe := q.leader.store.Subscribe(func(changes *state.Changes) {
		for _, change := range changes.Queues {
			if change.After == nil && concerns(change, q.name) {
				end()
			}
		}
		if q.events.addCommit(changes); onlyArrivals(changes) {
			wake.Nudge(q.arrivals)
		} else {
			wake.Nudge(q.events.filled)
		}
	})
	defer unsubscribe()
	row := view.Queue(q.name)
	if row == nil {
		return
	}

	// The allocator takes over while the order is rebuilt.
	background.Go(func() { q.runner.run(ctx) })
	l := &loop{queue: q, background: &background}
	defer func() { l.close() }() // The ranker may be another by then.
	if !l.start(ctx, view, row) {
		return
	}
	l.awaitAllocator()
	defer q.leader.machine.leave(q.name)
	for ctx.Err() == nil {
		l.round(ctx)
	}
}

// start gives the loop a ranker, and reports whether that has a scheduler: ctx may end first.
func (l *loop) start(ctx context.Context, view *state.View, row *state.Queue) bool {
	if l.takeOver(ctx) {
		return true
	}
	l.use(ctx, l.leader.newRanker(row.Config))
	return l.load(view, row, scheduler.Capacity{}, l.leader.time.now())
}

func onlyArrivals(changes *state.Changes) bool {
	other := func(job state.Change[state.Job]) bool { return job.Before != nil && !job.Before.IsParent() }
	return len(changes.Jobs) > 0 && len(changes.Allocations)+len(changes.Queues) == 0 && !slices.ContainsFunc(changes.Jobs, other)
}
