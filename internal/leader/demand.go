package leader

import (
	"context"
	"math/bits"
	"strconv"
	"time"

	"github.com/armon/go-metrics"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const (
	demandInterval = 5 * time.Second
	// maxShapes bounds a queue's series, since users choose sizes and name devices.
	maxShapes = 100
)

// shape labels the allocations that one kind of node could take. Its sizes are rounded up to powers of two.
type shape struct{ cores, memoryGB, gpus, device string }

var otherShapes = shape{"other", "other", "other", "other"}

type demand struct{ allocations, cpuMHz, memoryMB, gpus int64 }

// demandByShape keeps a shape once it has been seen, so that its gauges go back to 0.
type demandByShape map[shape]demand

// queueDemand is the demand of one version of a queue.
type queueDemand struct {
	demandByShape
	queue   *queue
	version uint64
}

// publishDemand tells autoscalers what waits, since they see no pending work at the engine.
func (l *leadership) publishDemand(ctx context.Context) {
	queues := map[string]*queueDemand{}
	defer func() {
		for name, shapes := range queues {
			shapes.set(nil)
			shapes.publish(name)
		}
	}()
	// A long queue is read less often, so that it takes a hundredth of a processor at most.
	for took := time.Duration(0); ctxtime.Sleep(ctx, max(demandInterval, 100*took)); {
		took = 0
		running := l.queues.get()
		for name := range running {
			if queues[name] == nil {
				queues[name] = &queueDemand{demandByShape: demandByShape{}}
			}
		}
		for name, shapes := range queues {
			took += shapes.refresh(ctx, running[name])
			if shapes.publish(name); running[name] == nil {
				delete(queues, name)
			}
		}
	}
}

// refresh reads a queue, which may be nil, unless nothing has happened to it. It returns how long the pass over the jobs took.
func (d *queueDemand) refresh(ctx context.Context, q *queue) time.Duration {
	if q != nil {
		version := q.version.Load()
		if q == d.queue && version == d.version {
			return 0
		}
		d.queue, d.version = q, version
	}
	v := new(query)
	if q == nil || !hasWaiting(q.leader.store.View(), q.name) || q.send(ctx, v) != nil {
		d.set(nil)
		return 0
	}
	began := time.Now()
	d.set(v.ranking.Demand())
	return time.Since(began)
}

func hasWaiting(view *state.View, queue string) bool {
	for tenant := range view.Tenants(queue) {
		if tenant.Queued > 0 {
			return true
		}
	}
	return false
}

func (d demandByShape) set(waiting []broker.Demand) {
	for s := range d {
		d[s] = demand{}
	}
	for _, w := range waiting {
		size, device := w.Part.Size, ""
		if extras := w.Part.Extras; extras != nil {
			size.CPU += extras.Cores * resource.UsualCoreMHz
			if len(extras.Devices) > 0 {
				device = extras.Devices[0].Name
			}
		}
		gpus := size.Amount(resource.GPU)
		s := shape{bucket(size.CPU, resource.UsualCoreMHz), bucket(size.Memory, 1024), bucket(gpus, 1), device}
		if _, known := d[s]; !known && len(d) >= maxShapes {
			s = otherShapes
		}
		sum, n := d[s], w.Allocations
		d[s] = demand{sum.allocations + n, sum.cpuMHz + n*size.CPU, sum.memoryMB + n*size.Memory, sum.gpus + n*gpus}
	}
}

// bucket is the least power of two of a unit that holds an amount, or 0 for none.
func bucket(amount, unit int64) string {
	if amount <= 0 {
		return "0"
	}
	return strconv.FormatUint(1<<bits.Len64(uint64((amount-1)/unit)), 10)
}

func (d demandByShape) publish(queue string) {
	for s, sum := range d {
		labels := queueLabel(queue, []metrics.Label{
			{Name: "cores", Value: s.cores}, {Name: "memory_gb", Value: s.memoryGB}, {Name: "gpus", Value: s.gpus}, {Name: "device", Value: s.device},
		}...)
		metrics.SetGaugeWithLabels([]string{"demand", "allocations"}, float32(sum.allocations), labels)
		metrics.SetGaugeWithLabels([]string{"demand", "cores"}, float32(sum.cpuMHz)/resource.UsualCoreMHz, labels)
		metrics.SetGaugeWithLabels([]string{"demand", "memory_gb"}, float32(sum.memoryMB)/1024, labels)
		metrics.SetGaugeWithLabels([]string{"demand", "gpus"}, float32(sum.gpus), labels)
	}
}
