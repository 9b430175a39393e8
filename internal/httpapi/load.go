package httpapi

import (
	"context"
	"maps"
	"net/http"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/config"
)

const (
	// smallBody is the size up to which a body always finds room. Stops and ordinary jobs are far below it.
	smallBody      = 64 << 10
	maxLargeBodies = 64 << 20
	// maxBatchedJobs bounds the jobs of all the batches in hand, each of which takes a hundred times its least size in a body.
	maxBatchedJobs = 16 * maxBatch
	// unknownTokensPerSecond bounds what strangers can have a follower forward.
	unknownTokensPerSecond = 200
	// turnPatience is how long a costly request waits for its turn.
	turnPatience = 500 * time.Millisecond
)

// load counts what clients have a server doing. Raft and the allocators'
// reports do not pass through it, so they are never shed.
type load struct {
	rates       rates
	bodies      *semaphore.Weighted
	submissions *semaphore.Weighted
	batched     *semaphore.Weighted
	// costly has a place for each request that may keep a processor busy.
	costly       *semaphore.Weighted
	readers      *readers
	eventStreams *semaphore.Weighted
}

func newLoad(limits config.Limits) *load {
	return &load{
		rates:        rates{full: map[string]time.Time{}},
		bodies:       semaphore.NewWeighted(maxLargeBodies),
		submissions:  semaphore.NewWeighted(int64(limits.MaxSubmissionsInFlight)),
		batched:      semaphore.NewWeighted(maxBatchedJobs),
		readers:      newReaders(),
		eventStreams: semaphore.NewWeighted(maxEventStreams),
		costly:       semaphore.NewWeighted(int64(max(2, runtime.GOMAXPROCS(0)/2))),
	}
}

func overloaded(format string, args ...any) error {
	return refuse(http.StatusTooManyRequests, format, args...)
}

// shedding runs a submission if there is room for it. One that may already have been applied waits for room.
func (h *handler) shedding(r *request, route *route) (any, error) {
	if !h.load.submissions.TryAcquire(1) && (!cluster.IsRepeat(r.Request) || h.load.submissions.Acquire(r.Context(), 1) != nil) {
		return nil, overloaded("the server is at its limit of %d submissions at once (max_submissions_in_flight): try again", h.Config.Limits.MaxSubmissionsInFlight)
	}
	defer h.load.submissions.Release(1)
	return route.handle(h, r)
}

// awaitRoomForBatch comes before a batch is decoded, and so goes by the most jobs that its body could hold.
func (h *handler) awaitRoomForBatch(r *request) (done func(), err error) {
	jobs := min(r.ContentLength/int64(len("{},"))+1, maxBatch)
	if err := h.load.batched.Acquire(r.Context(), jobs); err != nil {
		return nil, err
	}
	return func() { h.load.batched.Release(jobs) }, nil
}

// awaitTurn comes before work that may take a processor for a good part of a second.
func (h *handler) awaitTurn(r *request) (done func(), err error) {
	ctx, cancel := context.WithTimeout(r.Context(), turnPatience)
	defer cancel()
	if h.load.costly.Acquire(ctx, 1) != nil {
		return nil, overloaded("the server is at its limit of jobspecs being parsed at once: try again")
	}
	return func() { h.load.costly.Release(1) }, nil
}

// rates is a token bucket for each key, which holds a second's worth.
type rates struct {
	mu sync.Mutex
	// full is when each bucket will be full again. One that is full needs no entry.
	full  map[string]time.Time
	swept time.Time
}

func (r *rates) allow(key string, perSecond int, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.swept) > time.Minute {
		maps.DeleteFunc(r.full, func(_ string, full time.Time) bool { return full.Before(now) })
		r.swept = now
	}
	owed := max(0, r.full[key].Sub(now)) + time.Second/time.Duration(perSecond)
	if owed > time.Second {
		return false
	}
	r.full[key] = now.Add(owed)
	return true
}
