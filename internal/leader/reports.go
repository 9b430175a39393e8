package leader

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/armon/go-metrics"

	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// These bound the statuses in one entry, since a large one delays heartbeats, and a long one all other writes.
const (
	maxEntryBytes   = 256 << 10
	maxEntryUpdates = 256
)

// reportReader takes in the reports of one session, one at a time.
type reportReader struct {
	*runner
	config  *state.QueueConfig
	process *pluginhost.Allocator

	// reconciled is set by the session's first capacity, before which nothing is placed.
	reconciled bool
	outage     string
	metrics    map[string]bool
}

func (r *reportReader) read(ctx context.Context, report *allocator.Report) error {
	// Lost nodes and outages go first, or what the statuses free might be filled on them.
	if report.Outage != nil && *report.Outage != r.outage {
		r.setOutage(shorten(*report.Outage))
	}
	if r.reconciled && report.Capacity != nil {
		r.setCapacity(report.Capacity, false)
	}
	if err := r.commit(ctx, report); err != nil {
		return err
	}
	if !r.reconciled && report.Capacity != nil {
		r.reconciled = true
		r.setCapacity(report.Capacity, true)
		r.tell(event{from: r.config, outage: new(r.outage)})
		r.engine.set(engine{config: r.config, capabilities: r.process.Capabilities, serving: r.process})
		r.logger.Info("allocator ready", "allocator", r.config.Allocator.GetName(), "nodes", len(report.Capacity.Nodes))
	}
	r.publish(report.Metrics)
	return nil
}

func (r *reportReader) setOutage(reason string) {
	r.outage = reason
	if reason == "" {
		r.logger.Info("the engine takes work again")
	} else {
		r.logger.Warn("the engine takes no work", "reason", reason)
	}
	if r.reconciled || reason != "" {
		r.tell(event{from: r.config, outage: &reason})
	}
	if !r.reconciled && reason != "" {
		r.engine.set(engine{config: r.config, capabilities: r.process.Capabilities, fault: errors.New(reason)})
	}
}

func (r *reportReader) setCapacity(capacity *allocator.Capacity, whole bool) {
	r.tell(event{from: r.config, capacity: r.nodes.update(capacity, whole)})
}

// commit puts the checkpoint in the last entry, so that it never runs ahead of the statuses.
func (r *reportReader) commit(ctx context.Context, report *allocator.Report) error {
	committed := false
	for statuses, checkpoint := report.Statuses, report.Checkpoint; len(statuses) > 0 || checkpoint != nil; {
		view, now := r.leader.store.View(), r.leader.time.now()
		if view.Queue(r.queue).GetConfig().GetAllocator().GetName() != r.config.Allocator.GetName() {
			return errors.New("the queue has another allocator now")
		}
		entry := &state.UpdateAllocations{Queue: r.queue}
		for size := 0; len(statuses) > 0 && size < maxEntryBytes && len(entry.Updates) < maxEntryUpdates; statuses = statuses[1:] {
			update, err := r.conclude(view, statuses[0], now)
			if err != nil {
				return err
			} else if update != nil {
				entry.Updates = append(entry.Updates, update)
				size += update.SizeVT()
			}
		}
		if len(statuses) == 0 {
			entry.Checkpoint, checkpoint = checkpoint, nil
		}
		if len(entry.Updates) == 0 && entry.Checkpoint == nil {
			continue
		}
		if _, err := r.leader.commit(ctx, &state.Command{Action: &state.Command_UpdateAllocations{UpdateAllocations: entry}}); err != nil {
			return fmt.Errorf("its report could not be committed: %w", err)
		}
		r.count(view, entry)
		committed = true
	}
	// An allocator takes the answer as proof that this server still leads, even if its statuses were no news.
	if !committed && len(report.Statuses) > 0 {
		if err := r.leader.options.Log.Barrier(ctx); err != nil {
			return fmt.Errorf("its report could not be committed: %w", err)
		}
	}
	return nil
}

// conclude returns nil for a status that is no news.
func (r *reportReader) conclude(view *state.View, status *allocator.Status, now int64) (*state.UpdateAllocations_Update, error) {
	if _, known := allocator.State_name[int32(status.GetState())]; !known {
		return nil, fmt.Errorf("it reported state %d for allocation %s, which this server does not know", status.GetState(), status.GetAllocationId())
	}
	allocation := view.Allocation(status.GetAllocationId())
	if !allocation.Live() || allocation.Queue != r.queue {
		return nil, nil
	}
	stored := statusFromWire(status)
	if stored.EqualVT(allocation.Status) {
		return nil, nil
	}
	return scheduler.Conclude(view, allocation.Id, stored, now), nil
}

func (r *reportReader) count(before *state.View, entry *state.UpdateAllocations) {
	for _, update := range entry.Updates {
		allocation, reached := before.Allocation(update.AllocationId), update.Status.GetState()
		if reached == state.Allocation_RUNNING && allocation.State() == state.Allocation_PENDING {
			delay := state.Duration(r.leader.time.now() - allocation.PlacedAt)
			metrics.MeasureSinceWithLabels([]string{"allocation", "start"}, time.Now().Add(-delay), queueLabel(r.queue))
		} else if reached > state.Allocation_RUNNING {
			outcome := metrics.Label{Name: "state", Value: strings.ToLower(reached.String())}
			metrics.IncrCounterWithLabels([]string{"allocation", "ended"}, 1, queueLabel(r.queue, outcome))
		}
	}
}

// maxMetrics and metricName bound the series that a plugin can add.
const maxMetrics = 64

var metricName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.]{0,63}$`)

func (r *reportReader) publish(measurements []*allocator.Metric) {
	for _, metric := range measurements {
		if !r.metrics[metric.GetName()] {
			if len(r.metrics) == maxMetrics || !metricName.MatchString(metric.GetName()) {
				continue
			}
			r.metrics[metric.Name] = true
		}
		key, value := []string{"allocator", r.config.Allocator.GetName(), metric.Name}, float32(metric.Value)
		switch {
		case math.IsNaN(metric.Value) || math.IsInf(float64(value), 0):
		case metric.Kind == allocator.Metric_KIND_COUNTER && value >= 0:
			metrics.IncrCounterWithLabels(key, value, queueLabel(r.queue))
		case metric.Kind == allocator.Metric_KIND_GAUGE:
			metrics.SetGaugeWithLabels(key, value, queueLabel(r.queue))
		case metric.Kind == allocator.Metric_KIND_SAMPLE:
			metrics.AddSampleWithLabels(key, value, queueLabel(r.queue))
		}
	}
}
