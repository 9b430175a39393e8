package leader

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// A queue of more than longQueue jobs is sorted for all its readers once in sharedFor.
const (
	longQueue = 5000
	sharedFor = 3 * time.Second
)

// Ranking is a queue at one instant. It is safe for concurrent use, and
// reading it holds up no decision.
type Ranking struct {
	*scheduler.Snapshot
	// AsOf is the instant in wall time, and View the state about then.
	AsOf time.Time
	View *state.View
	// Cached says that it was taken for an earlier reader, and may lack the latest writes.
	Cached bool
	// Evicted has, in the preview of a config, the tasks that it would preempt, as that would leave them.
	Evicted []*state.Allocation
}

// WallTime converts from queue time.
func (r *Ranking) WallTime(at int64) time.Time { return r.AsOf.Add(state.Duration(at - r.At)) }

// Ranking returns a queue's order, with every write that was acknowledged
// before the call. depth is the last position that the caller will read, or 0
// if it may read all: only deep in a long queue is a cached ranking returned.
func (s *Server) Ranking(ctx context.Context, queue string, depth int) (*Ranking, error) {
	q, fresh, err := s.snapshot(ctx, queue)
	if err != nil {
		return nil, err
	}
	if fresh.Len() <= longQueue || 0 < depth && depth <= fresh.Leading() {
		return fresh, nil
	}
	return q.shared.or(fresh), nil
}

func (s *Server) snapshot(ctx context.Context, name string) (*queue, *Ranking, error) {
	q, err := s.queue(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	v := new(query)
	if err := q.send(ctx, v); err != nil {
		return nil, nil, err
	}
	return q, v.ranking, nil
}

// sharedRanking holds a long queue's ranking for a short while.
type sharedRanking struct{ held atomic.Pointer[Ranking] }

// or returns the ranking that is held, or else holds fresh and returns that.
func (s *sharedRanking) or(fresh *Ranking) *Ranking {
	// A reader who has just changed the config wants to see what that did.
	if held := s.held.Load(); held != nil && held.Queue.Config == fresh.Queue.Config {
		return held
	}
	cached := *fresh
	cached.Cached = true
	s.held.Store(&cached)
	time.AfterFunc(sharedFor, func() { s.held.CompareAndSwap(&cached, nil) })
	return fresh
}

// Explanation says why a job waits and when it may start, going by one ranking.
type Explanation struct {
	scheduler.Explanation
	Ranking *Ranking
}

// Explain returns nil for a job that has nothing left to place.
func (s *Server) Explain(ctx context.Context, namespace, id string) (*Explanation, error) {
	job, err := s.store.View().FindJob(namespace, id)
	if err != nil || !job.Queued() {
		return nil, err
	}
	_, ranking, err := s.snapshot(ctx, job.Spec.Queue)
	if err != nil {
		return nil, err
	}
	if explanation := ranking.Explain(ranking.View, job); explanation != nil {
		return &Explanation{*explanation, ranking}, nil
	}
	return nil, nil
}
