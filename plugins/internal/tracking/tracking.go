// Package tracking has the small parts that allocators share when they follow allocations on a remote engine.
package tracking

import (
	"context"
	"strings"
	"time"
)

// Nudge leaves a note on a channel with room for one.
func Nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Wait returns at a nudge or, unless it is zero, at the deadline. It reports false if ctx is done.
func Wait(ctx context.Context, nudged <-chan struct{}, deadline time.Time) bool {
	var due <-chan time.Time
	if !deadline.IsZero() {
		due = time.After(time.Until(deadline))
	}
	select {
	case <-nudged:
	case <-due:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// RetryDelay is the wait after so many failures in a row.
func RetryDelay(failures int) time.Duration {
	return min(50*time.Millisecond<<min(failures, 10), 3*time.Second)
}

// Earliest returns the earliest of the times that are set.
func Earliest(times ...time.Time) (first time.Time) {
	for _, at := range times {
		if first.IsZero() || !at.IsZero() && at.Before(first) {
			first = at
		}
	}
	return first
}

// OneLine makes an engine's text fit for a status.
func OneLine(text string) string {
	const longest = 1000
	return strings.ToValidUTF8(strings.Join(strings.Fields(text[:min(len(text), longest)]), " "), "")
}
