// Package pause waits for a time, but no longer than a context lasts.
package pause

import (
	"context"
	"time"
)

// For waits for d, and reports whether ctx is still live.
func For(ctx context.Context, d time.Duration) bool { return Unless(ctx, d, nil) }

// Unless is For, but a signal on wake also ends the wait.
func Unless(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
