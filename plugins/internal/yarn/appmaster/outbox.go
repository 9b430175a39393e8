package appmaster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
)

// outbox gathers what goes into the next commit. One commit is out at a time.
type outbox struct {
	changed    []*task
	checkpoint bool
	capacity   *allocator.Capacity
	outage     *string
	// Metrics cause no commit, but ride along with the next.
	counters map[string]int
	samples  []*allocator.Metric

	// next runs once the next commit is done, and out once the one that is out is.
	next, out  []func()
	committing bool
}

// The metrics that a master reports.
const (
	metricAsked       = "containers_asked"
	metricGranted     = "containers_granted"
	metricExcess      = "containers_excess"
	metricReleased    = "containers_released"
	metricBlacklisted = "nodes_blacklisted"
	metricHeartbeat   = "heartbeat_latency_ms"
)

func (o *outbox) count(name string, n int) {
	if o.counters == nil {
		// An excess of 0 is worth publishing.
		o.counters = map[string]int{metricExcess: 0, metricReleased: 0}
	}
	o.counters[name] += n
}

func (o *outbox) sample(name string, elapsed time.Duration) {
	value := float64(elapsed) / float64(time.Millisecond)
	o.samples = append(o.samples, &allocator.Metric{Name: name, Kind: allocator.Metric_KIND_SAMPLE, Value: value})
}

// afterCommit runs then once all that is known now has been committed.
func (m *Master) afterCommit(then func()) {
	m.outbox.checkpoint = true
	m.outbox.next = append(m.outbox.next, then)
}

// Committed says that the last output's reports have been committed.
func (m *Master) Committed(now time.Time) {
	m.now = now
	out := m.outbox.out
	m.outbox.out, m.outbox.committing = nil, false
	for _, then := range out {
		then()
	}
}

// reports empties the outbox. When the statuses need several reports, the
// checkpoint goes in the last. A leader that inherits only some of them thus
// fetches the same answer again, and nothing has been started on their strength.
func (m *Master) reports() []*allocator.Report {
	o := &m.outbox
	if o.committing || len(o.changed) == 0 && !o.checkpoint && o.capacity == nil && o.outage == nil {
		return nil
	}

	last := &allocator.Report{}
	reports := []*allocator.Report{last}
	for _, t := range o.changed {
		if len(last.Statuses) == cmp.Or(m.config.StatusesPerReport, 500) {
			last = &allocator.Report{}
			reports = append(reports, last)
		}
		t.changed = false
		last.Statuses = append(last.Statuses, t.status())
	}
	last.Capacity, last.Outage, last.Metrics = o.capacity, o.outage, o.samples
	for _, name := range slices.Sorted(maps.Keys(o.counters)) {
		last.Metrics = append(last.Metrics, &allocator.Metric{Name: name, Value: float64(o.counters[name])})
	}
	if o.checkpoint {
		// Encoding fails only on text that is not UTF-8, and all of this was decoded.
		last.Checkpoint, _ = proto.Marshal(m.saved)
	}
	*o = outbox{out: o.next, committing: true}
	return reports
}
