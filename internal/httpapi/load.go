package httpapi

import (
	"maps"
	"net/http"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/usher/usher/internal/agent/config"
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
	costly  *semaphore.Weighted
	readers *readers
}

func newLoad(limits config.Limits) *load {
	return &load{
		rates:       rates{full: map[string]time.Time{}},
		bodies:      semaphore.NewWeighted(maxLargeBodies),
		submissions: semaphore.NewWeighted(int64(limits.MaxSubmissionsInFlight)),
		batched:     semaphore.NewWeighted(maxBatchedJobs),
		readers:     newReaders(),
		costly:      semaphore.NewWeighted(int64(max(2, runtime.GOMAXPROCS(0)/2))),
	}
}

func overloaded(format string, args ...any) error {
	return refuse(http.StatusTooManyRequests, format, args...)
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
