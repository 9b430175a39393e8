package leader

import "time"

// Clock tells the time. Its two readings may drift apart, as when someone sets the date.
type Clock interface {
	// Wall is the time of day, which timetables and deadlines follow.
	Wall() time.Time
	// Elapsed never runs backwards. Only differences between readings mean anything.
	Elapsed() time.Duration
}

// SystemClock returns this machine's clock.
func SystemClock() Clock { return systemClock{time.Now()} }

type systemClock struct{ origin time.Time }

func (systemClock) Wall() time.Time          { return time.Now().Round(0) }
func (c systemClock) Elapsed() time.Duration { return time.Since(c.origin) }

// queueTime is a leader's reading of queue time, which neither runs backwards
// nor stalls, whatever its clock says and whatever the last leader's said.
type queueTime struct {
	clock Clock
	// start is the queue time at which the clock had elapsed by origin.
	start  int64
	origin time.Duration
}

func startQueueTime(clock Clock, committed int64) queueTime {
	return queueTime{clock: clock, start: max(clock.Wall().UnixMilli(), committed), origin: clock.Elapsed()}
}

func (t queueTime) now() int64 { return t.start + (t.clock.Elapsed() - t.origin).Milliseconds() }
