package cluster

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// raftLogger shows raft's messages only at debug level. Raft reports every
// missed heartbeat as an error; the node says once, by name, who leads and who is missing.
type raftLogger struct{ hclog.Logger }

func newRaftLogger(parent hclog.Logger) hclog.Logger { return raftLogger{parent.Named("raft")} }

func (l raftLogger) Debug(message string, args ...any) { l.Trace(message, args...) }
func (l raftLogger) Info(message string, args ...any)  { l.Logger.Debug(message, args...) }
func (l raftLogger) Warn(message string, args ...any)  { l.Logger.Debug(message, args...) }
func (l raftLogger) With(args ...any) hclog.Logger     { return raftLogger{l.Logger.With(args...)} }

func (l raftLogger) Error(message string, args ...any) {
	switch message {
	case "failed to take snapshot", "failed to restore snapshot", "failed to open snapshot",
		"failed to create snapshot to install", "failed to copy snapshot", "failed to finalize snapshot":
		l.Logger.Error(message, args...)
	default:
		l.Logger.Debug(message, args...)
	}
}

// reminders repeats a lasting complaint at a readable pace.
type reminders struct {
	logger hclog.Logger
	mu     sync.Mutex
	said   map[string]time.Time
}

const remindEvery = 30 * time.Second

func (r *reminders) warn(message string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.said[message]) >= remindEvery {
		r.said[message] = time.Now()
		r.logger.Warn(message, args...)
	}
}
