package pluginhost

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/armon/go-metrics"
	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/lib/version"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
)

// Health is the condition of a plugin in use.
type Health string

// The conditions. A degraded plugin runs, but some of its recent answers were unusable.
const (
	Starting Health = "starting"
	Healthy  Health = "healthy"
	Degraded Health = "degraded"
	Down     Health = "down"
)

// Status describes one queue's use of a plugin.
type Status struct {
	Kind  base.Kind
	Queue string
	// Name is the block's label, and Plugin the plugin that serves it.
	Name   string
	Plugin string
	// Path is empty for a built-in.
	Path     string
	Version  string
	Protocol int
	Scope    weights.Scope
	Health   Health
	// PID is 0 while no process serves.
	PID int
	// Restarts counts launches after the first, failed ones included.
	Restarts int
	// Calls counts answered calls, and Latency is the median of the latest.
	Calls   int64
	Latency time.Duration
	// LastError is kept after the plugin has recovered.
	LastError   string
	LastErrorAt time.Time
	// SetAside lists the latest first. Some may have left the queue since.
	SetAside []SetAside
}

// Status describes the plugins in use, by queue, kind and name.
func (h *Host) Status() []Status {
	h.mu.Lock()
	members := slices.Clone(h.members)
	h.mu.Unlock()
	var all []Status
	for _, m := range members {
		all = append(all, m.snapshot())
	}
	slices.SortStableFunc(all, func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// member is the host's record of one use of a plugin, across its launches.
type member struct {
	logger   hclog.Logger
	reload   chan struct{}
	suspects suspects

	mu        sync.Mutex
	status    Status
	launched  bool
	latencies [64]time.Duration
	// The current spell of unusable answers, if degradedUntil has not passed.
	degradedSince, degradedUntil time.Time
}

func (m *member) snapshot() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.status
	status.SetAside = m.suspects.setAside()
	if status.Health == Healthy && time.Now().Before(m.degradedUntil) {
		status.Health = Degraded
	}
	if n := min(status.Calls, int64(len(m.latencies))); n > 0 {
		status.Latency = slices.Sorted(slices.Values(m.latencies[:n]))[n/2]
	}
	return status
}

func (m *member) labels() []metrics.Label {
	return []metrics.Label{{Name: "queue", Value: m.status.Queue}, {Name: "plugin", Value: m.status.Name}}
}

func (m *member) launching() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.launched {
		m.status.Restarts++
		metrics.IncrCounterWithLabels([]string{"plugin", "restarts"}, 1, m.labels())
	}
	m.launched = true
}

func (m *member) up(in *instance, stated string, scope weights.Scope) {
	if in.executable.path == "" {
		stated = version.Number
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &m.status
	s.Health, s.PID, s.Path, s.Protocol = Healthy, in.cmd.Process.Pid, in.executable.path, in.protocol
	s.Version, s.Scope = oneLine(stated, 64), scope
	m.degradedUntil = time.Time{}
	if s.Restarts > 0 {
		m.logger.Info("plugin relaunched", "pid", s.PID)
	}
}

func (m *member) down(cause error) {
	m.mu.Lock()
	m.status.Health, m.status.PID = Down, 0
	m.mu.Unlock()
	m.note(cause)
}

// note records an error, and logs it unless it is a repeat or comes in a rush.
func (m *member) note(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	text, now := oneLine(err.Error(), maxLineBytes), time.Now()
	if text != m.status.LastError && (m.status.Health == Down || now.Sub(m.status.LastErrorAt) > time.Second) {
		m.logger.Warn("plugin fault", "error", text)
	}
	m.status.LastError, m.status.LastErrorAt = text, now
}

func (m *member) answered(began time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latencies[m.status.Calls%int64(len(m.latencies))] = time.Since(began)
	m.status.Calls++
	metrics.MeasureSinceWithLabels([]string{"plugin", "call"}, began, m.labels())
}

// degrade records an unusable answer, and returns when to ask again: the longer
// the spell has lasted, the later.
func (m *member) degrade(err error) time.Duration {
	m.note(err)
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if now.After(m.degradedUntil) {
		m.degradedSince = now
	}
	retry := min(max(now.Sub(m.degradedSince), time.Second), time.Minute)
	m.degradedUntil = now.Add(retry + 2*time.Second)
	return retry
}
