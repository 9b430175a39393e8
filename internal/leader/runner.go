package leader

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// Relaunches back off between these bounds. A session that lasted steadyAfter starts afresh.
const (
	minBackoff  = 100 * time.Millisecond
	maxBackoff  = 10 * time.Second
	steadyAfter = time.Minute
)

// relaunchPatience is how long a request waits for an allocator to be back.
const relaunchPatience = 5 * time.Second

// runner keeps a queue's allocator running. It follows the state by itself, so
// that starts, stops and results never wait behind a decision.
type runner struct {
	leader *leadership
	queue  string
	logger hclog.Logger
	// tell passes news of the engine to the queue's loop.
	tell   func(event)
	engine watched[engine]
	nodes  nodeTable
}

// engine is what requests need to know of the allocator.
type engine struct {
	// config is the queue's config at the last attempt to launch.
	config *state.QueueConfig
	// capabilities outlast the process, so that jobs are accepted while it is down.
	capabilities *allocator.Capabilities
	// serving is set once the process has reconciled its handover.
	serving allocator.Allocator
	// fault is why the last attempt failed, or the last session ended.
	fault error
}

// sameAllocator reports whether a session that began under one config may go on under another.
func sameAllocator(a, b *state.QueueConfig) bool {
	return a == b || a != nil && b != nil && a.ClaimRetentionMs == b.ClaimRetentionMs &&
		(a.Allocator.EqualVT(b.Allocator) || config.SamePlugin(a.Allocator, b.Allocator))
}

// run serves each config of the allocator in turn, until ctx is done.
func (r *runner) run(ctx context.Context) {
	for ctx.Err() == nil {
		r.serveConfig(ctx)
	}
}

// serveConfig relaunches the allocator for as long as its config stays the same.
func (r *runner) serveConfig(ctx context.Context) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	view, unsubscribe := r.leader.store.Subscribe(func(changes *state.Changes) {
		if r.reconfiguredBy(changes) {
			end()
		}
	})
	defer unsubscribe()
	row := view.Queue(r.queue)
	if row == nil {
		<-ctx.Done()
		return
	}
	slot := r.leader.options.Plugins.AllocatorSlot(r.queue, row.Config.Allocator.GetName())
	defer slot.Close()
	defer r.nodes.update(nil, true)

	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		err := r.serve(ctx, slot, row.Config)
		if ctx.Err() != nil {
			r.down(row.Config, errors.New("it is being relaunched"))
			return
		}
		r.down(row.Config, err)
		if time.Since(began) > steadyAfter {
			backoff = minBackoff
		}
		if !ctxtime.Sleep(ctx, backoff) {
			return
		}
	}
}

func (r *runner) reconfiguredBy(changes *state.Changes) bool {
	for _, change := range changes.Queues {
		if concerns(change, r.queue) && !sameAllocator(change.Before.GetConfig(), change.After.GetConfig()) {
			return true
		}
	}
	return changes.Restored
}

// serve launches the allocator, and returns why its session ended.
func (r *runner) serve(ctx context.Context, slot *pluginhost.AllocatorSlot, queue *state.QueueConfig) (err error) {
	process, err := slot.Launch(ctx, scoring.PluginConfig(queue.Allocator))
	if err != nil {
		return err
	}
	defer func() { process.Kill(err) }()
	r.engine.set(engine{config: queue, capabilities: process.Capabilities})

	var sending sync.WaitGroup
	defer sending.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()

	// The handover and the orders meet exactly, since both come of one subscription.
	commits := newMailbox[*state.Changes]()
	view, unsubscribe := r.leader.store.Subscribe(func(changes *state.Changes) {
		// What is placed under a new config is for the next process alone.
		if r.reconfiguredBy(changes) {
			end()
		} else if len(changes.Allocations)+len(changes.Queues) > 0 && ctx.Err() == nil {
			commits.put(restartingMoved(changes))
		}
	})
	defer unsubscribe()
	if ctx.Err() != nil {
		return ctx.Err()
	}

	writer := &orderWriter{queue: view.Queue(r.queue).GetConfig(), sendTasks: process.Capabilities.GetReadsTasks(), logger: r.logger}
	handover := &allocator.Handover{
		Fence: r.leader.fence(view), ClusterId: view.Header().ClusterId, Queue: r.queue,
		Checkpoint: view.Checkpoint(r.queue), Live: writer.live(view),
		ClaimRetention: durationpb.New(state.Duration(queue.ClaimRetentionMs)),
		LogRetention:   durationpb.New(r.leader.options.Retention.Jobs),
		DefaultWorkDir: filepath.Join(r.leader.options.WorkDir, r.queue),
	}
	orders := make(chan *allocator.Order)
	sending.Go(func() { writer.send(ctx, commits, orders) })
	reader := &reportReader{runner: r, config: queue, process: process, metrics: map[string]bool{}}
	r.logger.Debug("handing over to the allocator", "live", len(handover.Live))
	return process.Run(ctx, allocator.Session{Handover: handover, Orders: orders, Report: reader.read})
}

func (r *runner) down(queue *state.QueueConfig, cause error) {
	now := engine{config: queue, fault: cause}
	if before := r.engine.get(); sameAllocator(before.config, queue) {
		now.capabilities = before.capabilities
	}
	r.engine.set(now)
	reason := fmt.Sprintf("allocator %q is down: %v; \"usher plugin status\" shows when it is back", queue.Allocator.GetName(), cause)
	r.tell(event{from: queue, outage: &reason})
}

// await returns the engine once it runs the queue's present config and is as wanted, or time is up.
func (r *runner) await(ctx context.Context, limit time.Duration, wanted func(engine) bool) (engine, error) {
	ready := func(e engine) bool {
		return wanted(e) && sameAllocator(e.config, r.leader.store.View().Queue(r.queue).GetConfig())
	}
	e := r.engine.await(ctx, limit, func(e engine) bool { return ready(e) || closed(r.leader.ended) })
	switch {
	case ready(e):
		return e, nil
	case ctx.Err() != nil || closed(r.leader.ended):
		return e, r.leader.interruption(ctx, r.queue)
	case e.fault != nil:
		return e, r.unavailable(e)
	}
	return e, refuse(ErrUnavailable, "the allocator of queue %q is still starting: try again", r.queue)
}

// awaitLaunch gives an allocator that has only just been launched a moment to report.
func (r *runner) awaitLaunch(ctx context.Context) engine {
	e, _ := r.await(ctx, relaunchPatience, func(e engine) bool { return e.serving != nil || e.fault != nil })
	return e
}

func (r *runner) unavailable(e engine) error {
	return refuse(ErrUnavailable, "allocator %q of queue %q is down: %v; \"usher plugin status\" shows when it is back", e.config.Allocator.GetName(), r.queue, e.fault)
}

// capabilities returns the allocator's name, and what it can run.
func (r *runner) capabilities(ctx context.Context) (string, *allocator.Capabilities, error) {
	e, err := r.await(ctx, patience, func(e engine) bool { return e.config != nil })
	if err == nil && e.capabilities == nil {
		err = r.unavailable(e)
	}
	return e.config.GetAllocator().GetName(), e.capabilities, err
}

func concerns(change state.Change[state.Queue], queue string) bool {
	return change.Before.GetConfig().GetName() == queue || change.After.GetConfig().GetName() == queue
}
