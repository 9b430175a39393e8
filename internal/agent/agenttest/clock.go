package agenttest

import (
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/leader"
)

// Clock is the system's clock with jumps added. The server's timers do not
// notice one, so it acts on a jump at its next event or tick.
type Clock struct {
	system        leader.Clock
	passed, shift atomic.Int64
}

// Advance lets time pass.
func (c *Clock) Advance(d time.Duration) { c.passed.Add(int64(d)) }

// Shift moves the time of day alone, either way, as setting the date does.
func (c *Clock) Shift(d time.Duration) { c.shift.Add(int64(d)) }

// Wall implements leader.Clock.
func (c *Clock) Wall() time.Time {
	return c.system.Wall().Add(time.Duration(c.passed.Load() + c.shift.Load()))
}

// Elapsed implements leader.Clock.
func (c *Clock) Elapsed() time.Duration { return c.system.Elapsed() + time.Duration(c.passed.Load()) }
