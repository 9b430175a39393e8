// Package ctxtime waits for a time, but no longer than a context lasts. The server
// has its own, since plugins import nothing of the server's.
package ctxtime

import (
	"context"
	"time"
)

// Sleep waits for d, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
