package nomad

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

const (
	// blockedGrace is how long a job that Nomad cannot place may wait there
	// before it goes back to usher's queue.
	blockedGrace = 3 * time.Second
	// catchUpGrace is how long nodes get, after an outage, to say that their
	// tasks have started.
	catchUpGrace = time.Minute
)

// news is what the session has learnt about an allocation. session.mu guards it.
type news struct {
	stop bool
	// grace is set if the stop is a preemption.
	grace *durationpb.Duration
	// stale says that events may have been missed, and resumed when that last was.
	stale   bool
	resumed time.Time
	// alloc is the job's latest allocation. There is a second only if Nomad
	// replaced the first while usher had no leader.
	alloc *alloc
	// starts has when each task first started. Nomad keeps only the latest start.
	starts map[string]time.Time
	// obstacle is why it has not started, and blocked since when Nomad has found
	// no place for it.
	obstacle string
	blocked  time.Time
}

func (n *news) see(a *alloc) {
	maps.DeleteFunc(a.TaskStates, func(_ string, task *api.TaskState) bool { return task == nil })
	for name, task := range a.TaskStates {
		if !task.StartedAt.IsZero() {
			n.starts[name] = tracking.Earliest(n.starts[name], firstStart(task))
			task.StartedAt = n.starts[name]
		}
	}
	if last := n.alloc; last == nil || a.CreateIndex > last.CreateIndex || a.ID == last.ID && a.ModifyIndex > last.ModifyIndex {
		n.alloc = a
	}
}

func (n *news) block(failures map[string]*api.AllocationMetric) {
	if n.obstacle = placementFailure(failures); n.blocked.IsZero() {
		n.blocked = time.Now()
	}
}

// tracker sees one allocation through Nomad, in a goroutine of its own.
type tracker struct {
	session    *session
	allocation *allocator.Allocation
	job        jobRef

	news         news
	wake         chan struct{}
	acknowledged chan struct{}

	last *allocator.Status // The last one reported.
	// claimed says that the job exists, or did. stopped says that it is stopped,
	// and sealed that Nomad has acted on that, and will place nothing more.
	claimed, stopped, sealed bool
	// lostAfter is how long the job waits for a node that Nomad cannot reach.
	lostAfter time.Duration
	// released says that its gang no longer holds it back, and forsaken that it cannot be released.
	released, forsaken bool
	// killAt has when each task that Nomad is stopping is due its SIGKILL, or zero once that is sent.
	killAt map[string]time.Time
}

func newTracker(s *session, allocation *allocator.Allocation, job jobRef, last *allocator.Status) *tracker {
	starts := map[string]time.Time{}
	for _, task := range last.GetTasks() {
		if task.StartedAt != nil {
			starts[task.Name] = task.StartedAt.AsTime()
		}
	}
	return &tracker{
		session: s, allocation: allocation, job: job, last: last, news: news{starts: starts}, killAt: map[string]time.Time{},
		wake: make(chan struct{}, 1), acknowledged: make(chan struct{}, 1),
	}
}

func (t *tracker) update(change func(*news)) news {
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	change(&t.news)
	return t.news
}

func (t *tracker) current() news { return t.update(func(*news) {}) }

func (t *tracker) run(ctx context.Context) error {
	select {
	case <-t.session.surveyed:
	case <-ctx.Done():
		return nil
	}
	for failures := 0; ; {
		deadline, err := t.step(ctx)
		if t.last.GetState().Final() {
			return nil
		}
		if err == nil {
			failures = 0
		} else {
			// A write may have happened all the same, so the next step reads first.
			t.update(func(n *news) { n.stale = true })
			tracking.Nudge(t.session.doubt)
			deadline = time.Now().Add(tracking.RetryDelay(failures))
			failures++
		}
		if !tracking.Wait(ctx, t.wake, deadline) {
			return nil
		}
	}
}

// step does what the news call for, and says when to look again without any.
func (t *tracker) step(ctx context.Context) (time.Time, error) {
	stale := false
	t.update(func(n *news) { stale, n.stale = n.stale, false })
	if stale {
		if err := t.read(ctx); err != nil {
			return time.Time{}, err
		}
	}
	if !t.claimed {
		if err := t.claim(ctx); err != nil || t.last.GetState().Final() {
			return time.Time{}, err
		}
	}
	if err := t.release(ctx); err != nil {
		return time.Time{}, err
	}
	known := t.current()
	deadline := t.deadline(known)
	if !t.sealed && t.mustEnd(known, deadline) {
		if err := t.seal(ctx, ""); err != nil {
			return time.Time{}, err
		}
		known = t.current()
	}
	t.report(t.status(known))
	if t.sealed && time.Now().After(deadline) {
		deadline = time.Time{}
	}
	return tracking.Earliest(deadline, t.killOverdue(ctx, known)), nil
}

// deadline is when the allocation must be ended if nothing changes, or zero.
func (t *tracker) deadline(n news) time.Time {
	var times []time.Time
	started, startBy := n.alloc.startedAt(), t.allocation.GetStartBy()
	switch limit := t.allocation.GetTimeLimit(); {
	case !started.IsZero():
		if limit != nil {
			times = append(times, started.Add(limit.AsDuration()))
		}
	case n.alloc == nil && !n.blocked.IsZero():
		times = append(times, n.blocked.Add(blockedGrace))
		fallthrough
	default:
		if catchUp := n.resumed.Add(catchUpGrace); startBy != nil && n.alloc != nil && catchUp.After(startBy.AsTime()) {
			times = append(times, catchUp)
		} else if startBy != nil {
			times = append(times, startBy.AsTime())
		}
	}
	if n.alloc != nil && n.alloc.ClientStatus == api.AllocClientStatusUnknown {
		times = append(times, time.Unix(0, n.alloc.ModifyTime).Add(t.lostAfter))
	}
	return tracking.Earliest(times...)
}

// mustEnd is false for an allocation that has run its course, which spares
// Nomad an evaluation for most jobs.
func (t *tracker) mustEnd(n news, deadline time.Time) bool {
	if a := n.alloc; a != nil && (a.DesiredStatus != api.AllocDesiredStatusRun || a.ClientStatus == api.AllocClientStatusLost) {
		return true
	} else if a != nil && a.ended() {
		return false
	}
	return n.stop || t.stopped || t.forsaken || !deadline.IsZero() && !time.Now().Before(deadline)
}

// read learns from Nomad itself what has become of the job.
func (t *tracker) read(ctx context.Context) error {
	type summary struct {
		Stop       bool
		TaskGroups []struct{ Disconnect *api.DisconnectStrategy }
	}
	job, _, err := get[summary](ctx, t.session.engine, t.job.path(), t.job.query())
	missing := statusOf(err) == http.StatusNotFound
	if err != nil && !missing {
		return err
	}
	before := t.current().alloc
	allocs, _, err := get[[]*alloc](ctx, t.session.engine, t.job.path()+"/allocations?all=true", t.job.query())
	if err != nil {
		return err
	}
	known := t.update(func(n *news) {
		slices.SortFunc(allocs, func(a, b *alloc) int { return cmp.Compare(a.CreateIndex, b.CreateIndex) })
		for _, a := range allocs {
			n.see(a)
		}
		t.session.checkGang(t)
	})
	t.claimed = t.claimed || !missing || known.alloc != nil || t.wasPlaced()
	t.stopped = t.claimed && (missing || job.Stop)
	for _, group := range job.TaskGroups {
		t.noteDisconnect(group.Disconnect)
	}
	if len(allocs) == 0 && before != nil && !known.alloc.ended() {
		// Nomad has collected it, or has lost its state, so no end will be heard of.
		gone := *known.alloc
		gone.ClientStatus, gone.ClientDescription = api.AllocClientStatusLost, forgotten
		t.update(func(n *news) { n.alloc = &gone })
	}
	return nil
}

func (t *tracker) noteDisconnect(strategy *api.DisconnectStrategy) {
	if strategy != nil && strategy.LostAfter != nil {
		t.lostAfter = *strategy.LostAfter
	}
}

func (t *tracker) wasPlaced() bool { return t.last.GetDetails()[detailAllocation] != "" }

// seal stops the job, unless an evaluation that does so is given, and waits
// until Nomad has acted on that. An allocation that a scheduler was placing at
// that moment is known afterwards.
func (t *tracker) seal(ctx context.Context, evaluation string) (err error) {
	for !t.sealed {
		if evaluation == "" {
			if evaluation, err = t.session.engine.stop(ctx, t.job, false); err != nil {
				return err
			}
		}
		if err := t.session.engine.awaitEvaluation(ctx, t.job, evaluation); err != nil {
			return err
		}
		if err := t.read(ctx); err != nil {
			return err
		}
		t.sealed, evaluation = t.stopped, ""
	}
	return nil
}

func (t *tracker) report(status *allocator.Status) {
	if status != nil && !proto.Equal(status, t.last) {
		t.last = status
		t.session.outbox.Add(&allocator.Report{Statuses: []*allocator.Status{proto.CloneOf(status)}})
	}
}
