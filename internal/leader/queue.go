package leader

import (
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/internal/lib/gcpacer"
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
	events  *mailbox[event]
	queries *mailbox[*query]
	// arrivals signals new jobs among the events. They alone may be left a moment.
	arrivals chan struct{}
	shared   sharedRanking
	// ended closes once the loop serves no more queries.
	ended chan struct{}
}

// event is a commit, news of the engine, or a weight's late answers.
type event struct {
	changes *state.Changes

	// from is the config under which the allocator that brings the news was launched.
	from     *state.QueueConfig
	capacity *scheduler.Capacity
	outage   *string

	question *broker.Question
	answers  []broker.Answer
}

func newQueue(l *leadership, name string) *queue {
	q := &queue{
		leader: l, name: name, logger: l.logger.With("queue", name),
		events: newMailbox[event](), queries: newMailbox[*query](), arrivals: make(chan struct{}, 1), ended: make(chan struct{}),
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
		if onlyArrivals(changes) {
			q.events.add(event{changes: changes})
			wake.Nudge(q.arrivals)
		} else {
			q.events.put(event{changes: changes})
		}
	})
	defer unsubscribe()
	row := view.Queue(q.name)
	if row == nil {
		return
	}

	// The plugins start, and the allocator takes over, while the broker is rebuilt.
	background.Go(func() { q.runner.run(ctx) })
	panel := scoring.New(q.leader.options.Plugins, q.name)
	defer panel.Close()
	panel.Configure(row.Config)

	l := &loop{queue: q, panel: panel, background: &background}
	if l.load(ctx, view, row); l.scheduler == nil {
		return
	}
	l.awaitAllocator()
	defer q.leader.machine.leave(q.name)
	for ctx.Err() == nil {
		l.round(ctx)
	}
}

// load leaves the loop without a scheduler if ctx ends first.
func (l *loop) load(ctx context.Context, view *state.View, row *state.Queue) {
	defer gcpacer.Relax()()
	now := l.leader.time.now()
	if l.scheduler = l.panel.Load(ctx, view, row, now, l.measureSkew()); l.scheduler != nil {
		// The first look at the order plays every match, which is quicker before the collector runs again.
		l.panel.Score(ctx, l.scheduler, now, l.skew)
		l.scheduler.Snapshot(now)
	}
}

func onlyArrivals(changes *state.Changes) bool {
	other := func(job state.Change[state.Job]) bool { return job.Before != nil && !job.Before.IsParent() }
	return len(changes.Jobs) > 0 && len(changes.Allocations)+len(changes.Queues) == 0 && !slices.ContainsFunc(changes.Jobs, other)
}
