package gcpacer

import (
	"math"
	"time"
)

const (
	// At work, garbage may grow to leastPercent of the live heap. A small heap would then be collected
	// all the time, so it may also grow to an interval's worth, between these bounds. It is no more
	// because rows made among garbage keep its pages from being given back.
	leastPercent = 50
	leastGarbage = 32 << 20
	floodGarbage = 192 << 20
	// mostPercent bounds it for a tiny heap.
	mostPercent = 400
	// Neither may take the server past this share of its memory. The rest is for its plugins.
	ceilingPercent = 85

	// A server is quiet once it has allocated less than quietBytes in quietFor.
	quietFor   = 5 * time.Second
	quietBytes = 4 << 20
	// It then gives memory back, if a tenth of the live heap, or leastRelease, has been allocated since it last did.
	leastRelease = 16 << 20
)

// usage is the runtime's account of its memory, in bytes. held is what it has from the system,
// and memory the most that it could have, or 0 if that is not known.
type usage struct{ live, allocated, held, memory int64 }

// pace is how the collector is to run, and whether to give memory back now.
type pace struct {
	percent int
	limit   int64
	release bool
}

// pacer decides the pace. It reads no clock.
type pacer struct {
	// The stretch in which it looks for quiet began at this time, and with this much allocated.
	since time.Time
	from  int64
	// releasedAt is how much had been allocated at the last release.
	releasedAt int64
	// limit is not 0 while the server rests.
	limit int64
	rate  rate
}

// rate follows how much is allocated in an interval.
type rate struct {
	at                     time.Time
	allocated, perInterval int64
}

func (r *rate) observe(allocated int64, now time.Time) {
	if passed := now.Sub(r.at); passed >= interval/2 {
		*r = rate{now, allocated, int64(float64(allocated-r.allocated) * interval.Seconds() / passed.Seconds())}
	}
}

func (p *pacer) disturb() { p.since, p.limit = time.Time{}, 0 }

func (p *pacer) next(u usage, now time.Time) pace {
	p.rate.observe(u.allocated, now)
	garbage := max(u.live*leastPercent/100, leastGarbage, min(p.rate.perInterval, floodGarbage))
	working := pace{percent: int(min(100*garbage/max(u.live, 1), mostPercent)), limit: math.MaxInt64}
	if u.memory > 0 {
		working.limit = u.memory / 100 * ceilingPercent
	}
	switch {
	case p.since.IsZero() || u.allocated-p.from > quietBytes:
		p.since, p.from, p.limit = now, u.allocated, 0
	case now.Sub(p.since) < quietFor:
	case u.allocated-p.releasedAt > max(u.live/10, leastRelease):
		p.since, p.from, p.releasedAt, p.limit = now, u.allocated, u.allocated, 0
		working.release = true
	default:
		p.since, p.from = now, u.allocated
		if p.limit == 0 {
			p.limit = u.held + max(garbage, floodGarbage)
		}
	}
	if p.limit > 0 {
		// Only turning the collector off stops its runs by the clock. The limit wakes it if a flood comes.
		return pace{percent: -1, limit: min(p.limit, working.limit)}
	}
	return working
}
