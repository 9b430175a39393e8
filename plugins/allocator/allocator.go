// Package allocator is the SDK and protocol for allocator plugins, which run
// the allocations that usher places. usher owns the order; the allocator and
// its engine own the machines.
package allocator

import (
	"context"
	"io"

	"github.com/usher/usher/plugins/base"
)

// Allocator runs allocations on one engine for one queue.
type Allocator interface {
	// Configure reads the allocator's block and says what it can run. It is
	// called first, once, and also only to check a config, so it must neither
	// change anything nor need the engine to be up.
	Configure(ctx context.Context, config base.Config) (*Capabilities, error)

	// Run takes over from whoever ran this queue before, and then carries out
	// orders until ctx is done. Tasks must outlive it. After an error usher
	// shows the message, and launches the plugin anew with a fresh handover.
	Run(ctx context.Context, session Session) error

	// Logs copies a task's output to out, and says with LogAt where it skips.
	// It may be called while Run runs.
	Logs(ctx context.Context, request *LogsRequest, out io.Writer) error
}

// Session is an allocator's link to the leader that launched it.
type Session struct {
	Handover *Handover

	// Orders arrive in the order of their commits.
	Orders <-chan *Order

	// Report returns nil once the report is committed, and until then the
	// allocator must forget nothing in it. Reports are applied in the order of
	// the calls, and may be repeated. An error means that the session is over.
	// It is safe for concurrent use.
	Report func(ctx context.Context, report *Report) error
}
