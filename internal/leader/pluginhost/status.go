package pluginhost

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/armon/go-metrics"
	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/version"
	"github.com/usher/usher/plugins/weights"
)

// The values of RunningPlugin.Health. A degraded plugin runs, but some of its recent answers were unusable.
const (
	Starting = "starting"
	Healthy  = "healthy"
	Degraded = "degraded"
	Down     = "down"
)

// Status describes the plugins in use, by queue, kind and name. Some of the jobs that they have set aside may have left the queue since.
func (h *Host) Status() []api.RunningPlugin {
	h.mu.Lock()
	members := slices.Clone(h.members)
	h.mu.Unlock()
	var all []api.RunningPlugin
	for _, m := range members {
		all = append(all, m.snapshot())
	}
	slices.SortStableFunc(all, func(a, b api.RunningPlugin) int {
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
	status    api.RunningPlugin
	launched  bool
	latencies [64]time.Duration
	// The current spell of unusable answers, if degradedUntil has not passed.
	degradedSince, degradedUntil time.Time
}

func (m *member) snapshot() api.RunningPlugin {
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
	s.Health, s.PID, s.Path, s.Protocol = Healthy, in.pid(), in.executable.path, in.protocol
	s.Version, s.Scope = oneLine(stated, 64), string(scope)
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
