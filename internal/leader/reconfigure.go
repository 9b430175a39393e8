package leader

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// A config that reorders a long queue is committed only once a standby has ranked the queue under it.
// Decisions go on under the old one meanwhile, and change over at the commit. So the config in the state is always the one in force.

// commitConfig commits a command that applies a config.
func (l *leadership) commitConfig(ctx context.Context, command *state.Command) (*state.Result, error) {
	config := command.GetApplyQueue().GetConfig()
	if !l.isLong(l.store.View(), config.Name) {
		return l.commitQueue(ctx, command, nil)
	}
	q, err := l.queue(ctx, config.Name)
	if err != nil {
		return nil, err
	}
	select {
	case q.reconfiguring <- struct{}{}:
		defer func() { <-q.reconfiguring }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	live := l.store.View().Queue(config.Name).GetConfig()
	if live == nil || !broker.Reorders(live, config) {
		return l.commitQueue(ctx, command, nil)
	}

	var tenants *census
	if !live.SameTenancy(config) {
		tenants = startCensus(l.store, config)
		defer tenants.end()
		// Counting and ranking at once would take a second processor from the decisions.
		select {
		case <-tenants.counted:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	successor, err := q.prepare(ctx, config)
	if err != nil {
		return nil, err
	}
	q.successor.Store(successor)
	defer func() {
		if q.successor.CompareAndSwap(successor, nil) {
			successor.dismiss()
		}
	}()
	// A caller who left now, or a deadline, would take the successor away from under the commit.
	ctx = context.WithoutCancel(ctx)
	result, err := l.commitQueue(ctx, command, tenants)
	if err == nil {
		_ = q.send(ctx, new(query)) // It is served once the loop has seen the commit. If it is not, the config is applied all the same.
	}
	return result, err
}

// prepare returns a standby that has caught up under a config.
func (q *queue) prepare(ctx context.Context, config *state.QueueConfig) (*standby, error) {
	inForce := new(query)
	if err := q.send(ctx, inForce); err != nil {
		return nil, err
	}
	q.logger.Info("ranking the queue under a new config", "waiting", inForce.ranking.Len())
	b := q.leader.startStandby(q.name, &proposal{config, q.runner.nodes.whole(), inForce.ranking.Snapshot})
	if b == nil {
		return nil, q.leader.interruption(ctx, q.name)
	}
	select {
	case <-b.warm:
		return b, nil
	case <-b.stopping:
	case <-b.done:
	case <-q.ended:
	case <-ctx.Done():
	}
	b.dismiss()
	return nil, q.leader.interruption(ctx, q.name)
}

// changeOver comes before the loop observes a commit. If a successor has waited for that one, it puts it to work.
func (l *loop) changeOver(ctx context.Context, changes *state.Changes) {
	b := l.successor.Load()
	reconfigures := func(c state.Change[state.Queue]) bool {
		return concerns(c, l.name) && c.Before.GetConfig() != c.After.GetConfig()
	}
	if b == nil || changes.Index <= b.from || !slices.ContainsFunc(changes.Queues, reconfigures) || !l.successor.CompareAndSwap(b, nil) {
		return
	}
	if !b.finish() || b.stoppedAt != changes.Index {
		l.background.Go(b.close)
		return
	}
	l.scheduler.Adopt(b.scheduler)
	b.scheduler = l.scheduler
	l.background.Go(l.close)
	l.use(ctx, b.ranker)
}

// census counts a queue's waiting jobs under a new tenancy: those of one view in the background, and the changes since as they come.
type census struct {
	unsubscribe func()
	counted     chan struct{}
	initial     *state.Census
	ended       atomic.Bool

	mu    sync.Mutex
	since *state.Census
	view  *state.View
}

func startCensus(store *state.Store, config *state.QueueConfig) *census {
	c := &census{counted: make(chan struct{}), initial: state.NewCensus(config), since: state.NewCensus(config)}
	first, unsubscribe := store.Subscribe(func(changes *state.Changes) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.since.Observe(changes)
		c.view = changes.View
	})
	c.unsubscribe = unsubscribe
	go func() {
		defer close(c.counted)
		c.initial.CountAll(first, func() bool { return !c.ended.Load() })
		c.mu.Lock()
		defer c.mu.Unlock()
		c.view = cmp.Or(c.view, first)
	}()
	return c
}

// end returns once the count has stopped reading.
func (c *census) end() {
	c.unsubscribe()
	c.ended.Store(true)
	<-c.counted
}

// commitCounted commits a config with its finished census. No other command is under way meanwhile, so the counts still hold when the FSM reads them.
func (l *leadership) commitCounted(ctx context.Context, command *state.Command, c *census) (*state.Result, error) {
	l.committing.Lock()
	defer l.committing.Unlock()
	c.unsubscribe()
	c.initial.Add(c.since)
	c.initial.Enclose(command.GetApplyQueue(), c.view)
	l.stamp(ctx, command)
	return l.options.Log.Apply(ctx, command)
}
