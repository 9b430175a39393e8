package leader

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/armon/go-metrics"

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/state"
)

// slowTick has waiting jobs looked at with no event, since time alone can
// bring one to the head that fits where the last did not.
const slowTick = time.Second

// floodPace is how long new jobs are left to gather after others have found no room.
// The weights are then asked about hundreds at once, and not about each commit's few.
const floodPace = 20 * time.Millisecond

// loop is the one goroutine that touches a queue's scheduler.
type loop struct {
	*queue
	*ranker
	// release lets go of the ranker, which otherwise ends with the loop.
	release    func() bool
	background *sync.WaitGroup
	// observed is the index up to which a standby has already given the scheduler the commits.
	observed uint64
	// settling are the queries who wait for the decisions to run out.
	settling []*query
	// flooded is set when new jobs have woken the loop and nothing has been placed since.
	flooded bool
	// dueAt is when time alone may next change something in the scheduler.
	dueAt int64
}

// round takes all the decisions that it can, or else waits for a reason to try again.
func (l *loop) round(ctx context.Context) {
	// Queries come before events, so that each finds its own writes among those.
	queries := l.queries.take()
	l.catchUp(ctx)

	began := time.Now()
	if l.score(l.leader.time.now()); ctx.Err() != nil {
		return
	}
	scored := time.Now()
	l.answerQueries(queries)

	deciding := time.Now()
	plan := l.leader.machine.plan(l.leader.store.View(), l.scheduler, l.leader.time.now(), l.wake)
	if plan == nil {
		l.releaseSettling(true)
		l.wait(ctx)
		return
	}
	metrics.MeasureSinceWithLabels([]string{"queue", "plan"}, deciding, queueLabel(l.name))
	metrics.AddSampleWithLabels([]string{"queue", "score"}, float32(scored.Sub(began).Seconds()*1000), queueLabel(l.name))
	l.flooded = false
	l.commit(ctx, plan)
	l.releaseSettling(false)
}

// use makes a ranker the loop's, until ctx is done or it uses another.
func (l *loop) use(ctx context.Context, r *ranker) {
	if l.release != nil {
		l.release()
	}
	l.ranker, l.release = r, context.AfterFunc(ctx, r.end)
}

func (l *loop) wake() { wake.Nudge(l.events.filled) }

func (l *loop) catchUp(ctx context.Context) {
	now := l.leader.time.now()
	dismiss(l.arrivals)
	events := l.events.take()
	if len(events) > 0 || now >= l.dueAt {
		l.version.Add(1)
	}
	for _, e := range events {
		config := l.scheduler.Config()
		switch {
		case e.changes != nil && e.changes.Index <= l.observed:
		case e.changes != nil:
			l.changeOver(ctx, e.changes)
			l.scheduler.Observe(e.changes, now)
			if !sameAllocator(config, l.scheduler.Config()) {
				l.awaitAllocator()
			}
		case !sameAllocator(config, e.from):
			// The last words of an allocator that has been replaced.
		case e.capacity != nil:
			l.scheduler.SetCapacity(*e.capacity, now)
		case e.outage != nil:
			l.scheduler.SetOutage(*e.outage)
		}
	}
}

func (l *loop) awaitAllocator() {
	l.scheduler.SetOutage(fmt.Sprintf("allocator %q is starting", l.scheduler.Config().Allocator.GetName()))
}

// commit returns once the plan's fate is among the events, or ctx is done.
func (l *loop) commit(ctx context.Context, plan *state.Plan) {
	result, err := l.leader.commit(ctx, &state.Command{Action: &state.Command_Plan{Plan: plan}})
	if err == nil {
		l.count(plan, int(result.Count))
		l.countEvictions(plan)
		return
	}
	l.logger.Debug("a plan was not committed", "error", err)
	// It may yet commit, and until that is known the scheduler can neither keep nor undo it.
	for ctxtime.Sleep(ctx, retryDelay) && l.leader.options.Log.Barrier(ctx) != nil {
	}
}

func (l *loop) count(plan *state.Plan, accepted int) {
	labels := queueLabel(l.name)
	metrics.IncrCounterWithLabels([]string{"queue", "placed"}, float32(accepted), labels)
	if rejected := len(plan.Placements) - accepted; rejected > 0 {
		metrics.IncrCounterWithLabels([]string{"queue", "rejected"}, float32(rejected), labels)
	}
	for _, placement := range plan.Placements {
		metrics.AddSampleWithLabels([]string{"queue", "wait"}, float32(placement.Allocations[0].Choice.GetWaitedMs()), labels)
	}
}

func (l *loop) wait(ctx context.Context) {
	now, wakeAt := l.leader.time.now(), l.scheduler.WakeAt()
	if now >= l.dueAt { // It fell due during the round.
		l.version.Add(1)
	}
	if l.dueAt = wakeAt; !l.scheduler.Idle() {
		wakeAt = min(wakeAt, now+slowTick.Milliseconds())
	}
	var wake <-chan time.Time
	if wakeAt != state.Never {
		wake = time.After(state.Duration(min(wakeAt-now, time.Hour.Milliseconds())))
	}
	arrivals, paced := l.arrivals, (<-chan time.Time)(nil)
	if l.flooded {
		arrivals, paced = nil, time.After(floodPace)
	}
	for l.flooded = false; ; {
		select {
		case <-paced:
			arrivals = l.arrivals
			continue
		case <-arrivals:
			l.flooded = true
		case <-ctx.Done():
		case <-l.events.filled:
		case <-l.queries.filled:
		case <-l.renewed.filled:
		case <-l.panel.Changed():
		case <-wake:
		}
		return
	}
}
