package leader

import (
	"sync"
	"time"

	"github.com/armon/go-metrics"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

const (
	// standbyPace is how long commits gather before a standby takes them in.
	standbyPace = 50 * time.Millisecond
	// clockSlackMs is how far the time may go back before a standby, whose own cannot, is given up.
	clockSlackMs = 1000
)

// standby keeps a ranker in step with the state, on a goroutine of its own, and takes no decision.
// It stops at the first commit that it cannot follow.
type standby struct {
	*ranker
	server *Server
	queue  string
	// proposal is nil if it follows the config in force.
	proposal    *proposal
	unsubscribe func()
	// from is the index of the state that it loads, and observed that of the last commit that it has taken in.
	from, observed uint64
	// reached is the latest queue time that it has seen.
	reached int64

	mu      sync.Mutex
	commits []state.Changes
	// view is that of the last of the commits. Keeping each one's through a long load would hold on to much garbage.
	view *state.View
	// stoppedAt is the index of the commit that it could not follow, or 0.
	stoppedAt uint64

	news chan struct{}
	// warm closes once it has caught up, stopping once it is to hear of no more commits, and done once its goroutine has ended.
	warm, stopping, done chan struct{}
	stop                 func()
}

// proposal is a config that has yet to be applied, and what its standby takes from the queue at work.
type proposal struct {
	config  *state.QueueConfig
	nodes   scheduler.Capacity
	inForce *scheduler.Snapshot
}

// startStandby returns nil if there is no such queue.
func (s *Server) startStandby(queue string, p *proposal) *standby {
	b := &standby{
		server: s, queue: queue, proposal: p,
		news: make(chan struct{}, 1), warm: make(chan struct{}), stopping: make(chan struct{}), done: make(chan struct{}),
	}
	b.stop = sync.OnceFunc(func() { close(b.stopping) })
	view, unsubscribe := s.store.Subscribe(b.hear)
	row := view.Queue(queue)
	if row == nil {
		unsubscribe()
		return nil
	}
	var nodes scheduler.Capacity
	if p != nil {
		row, nodes = &state.Queue{Config: p.config}, p.nodes
	}
	b.ranker, b.unsubscribe, b.from, b.observed = s.newRanker(row.Config), unsubscribe, view.Header().Index, view.Header().Index
	go b.run(view, row, nodes)
	return b
}

func (b *standby) hear(changes *state.Changes) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if closed(b.stopping) {
		return
	}
	if !b.canFollow(changes) {
		b.stoppedAt = max(1, changes.Index)
		b.stop()
		return
	}
	commit := *changes
	if commit.View, b.view = nil, changes.View; b.proposal != nil {
		commit.Queues = nil
	}
	b.commits = append(b.commits, commit)
	wake.Nudge(b.news)
}

func (b *standby) canFollow(changes *state.Changes) bool {
	for _, change := range changes.Queues {
		before, after := change.Before.GetConfig(), change.After.GetConfig()
		if concerns(change, b.queue) && before != after && (before == nil || after == nil || b.proposal != nil || broker.Reorders(before, after)) {
			return false
		}
	}
	return !changes.Restored
}

func (b *standby) run(view *state.View, row *state.Queue, nodes scheduler.Capacity) {
	defer close(b.done)
	if b.reached = b.server.Now(); !b.load(view, row, nodes, b.reached) {
		return
	}
	if b.proposal != nil {
		b.scheduler.Inherit(b.proposal.inForce)
		b.proposal.inForce = nil
	}
	defer b.publish(0)
	for round := 1; ; round++ {
		last := closed(b.stopping)
		if b.catchUp(); last || b.life.Err() != nil {
			return
		}
		b.score(b.reached)
		// The first round has all that came during the load, and the second what came during the first.
		if b.scheduler.StandBy(b.reached); round == 2 {
			close(b.warm)
		}
		if round >= 2 {
			b.publish(1)
			b.wait()
		}
	}
}

// publish says whether a follower is ready to lead the queue.
func (b *standby) publish(ready float32) {
	if b.proposal == nil {
		metrics.SetGaugeWithLabels([]string{"queue", "standby"}, ready, queueLabel(b.queue))
	}
}

func (b *standby) catchUp() {
	b.mu.Lock()
	commits, view := b.commits, b.view
	b.commits, b.view = nil, nil
	b.mu.Unlock()
	now := b.server.Now()
	if b.reached = max(b.reached, now); now < b.reached-clockSlackMs {
		b.end()
		return
	}
	for i := range commits {
		commits[i].View, b.observed = view, commits[i].Index
		b.scheduler.Observe(&commits[i], now)
	}
}

func (b *standby) wait() {
	if !ctxtime.SleepUnless(b.life, standbyPace, b.stopping) {
		return
	}
	select {
	case <-b.news:
	case <-b.renewed.filled:
	case <-b.panel.Changed():
	case <-b.stopping:
	case <-b.life.Done():
	case <-time.After(state.Duration(min(b.scheduler.WakeAt()-b.reached, slowTick.Milliseconds()))):
	}
}

// finish waits until it has taken in every commit so far that it can follow. It reports
// whether the ranker is fit for use. Either way, that is now the caller's to close.
func (b *standby) finish() bool {
	b.unsubscribe()
	b.stop()
	<-b.done
	return b.life.Err() == nil
}

// dismiss returns once its plugins are gone.
func (b *standby) dismiss() {
	b.end()
	b.finish()
	b.close()
}
