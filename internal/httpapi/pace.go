package httpapi

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// freeRows is how much a read may look at without taking turns, which covers any single job and any usual page.
	freeRows = 256
	// turnLength is how long a read keeps its turn.
	turnLength = 2 * time.Millisecond
)

// readers bounds the CPU that long reads take, so that raft and submissions always have the rest.
// A lone reader runs at full speed. Several take turns in half of the processors, and rest as long as they have run.
type readers struct {
	turns   chan struct{}
	waiting atomic.Int32
	// owed is the rest that is due, in nanoseconds. A timer cannot give it in very small parts.
	owed atomic.Int64
}

func newReaders() *readers {
	return &readers{turns: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

// pace is one request's part in that.
type pace struct {
	*readers
	rows int
	// began is zero unless it has a turn.
	began time.Time
}

// spend comes before work on so many rows, and may wait for a turn.
func (p *pace) spend(ctx context.Context, rows int) error {
	if p.rows += rows; p.rows <= freeRows || !p.began.IsZero() && (p.rows%32 >= rows || time.Since(p.began) < turnLength) {
		return nil
	}
	p.yield()
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	select {
	case p.turns <- struct{}{}:
		p.began = time.Now()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// yield ends the turn, if there is one. It must come before anything that waits for a client.
func (p *pace) yield() {
	if p.began.IsZero() {
		return
	}
	if turns := p.turns; p.waiting.Load() == 0 || p.owed.Add(int64(time.Since(p.began))) < int64(turnLength) {
		<-turns
	} else {
		time.AfterFunc(time.Duration(p.owed.Swap(0)), func() { <-turns })
	}
	p.began = time.Time{}
}

// spend is pace.spend for the request.
func (r *request) spend(rows int) error { return r.pace.spend(r.Context(), rows) }
