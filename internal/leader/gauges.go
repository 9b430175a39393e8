package leader

import (
	"context"
	"sync"
	"time"

	"github.com/armon/go-metrics"

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

const gaugeInterval = time.Second

func (l *leadership) publishGauges(ctx context.Context) {
	var demand sync.WaitGroup
	defer demand.Wait()
	demand.Go(func() { l.publishDemand(ctx) })
	var g gauges
	defer g.clear()
	for alive := true; alive; alive = ctxtime.Sleep(ctx, gaugeInterval) {
		g.publish(l.store.View())
	}
}

// gauges publishes each queue's totals. Metrics are labelled by queue and
// plugin alone: jobs and tenants are the users' to name, and without bound.
type gauges struct {
	// index is that of the state that totals was summed from.
	index  uint64
	totals map[string]totals
}

type totals struct{ waiting, running, tenants int }

func (g *gauges) publish(view *state.View) {
	if g.totals == nil || g.index != view.Header().Index {
		fresh := map[string]totals{}
		for queue := range view.Queues() {
			var sum totals
			for tenant := range view.Tenants(queue.Config.Name) {
				sum.waiting += int(tenant.Queued)
				sum.running += int(tenant.Running)
				sum.tenants++
			}
			fresh[queue.Config.Name] = sum
			delete(g.totals, queue.Config.Name)
		}
		g.clear()
		g.index, g.totals = view.Header().Index, fresh
	}
	for queue, sum := range g.totals {
		sum.publish(queue)
	}
}

// clear zeroes the gauges, so that a sum over all servers counts nothing twice.
func (g *gauges) clear() {
	for queue := range g.totals {
		totals{}.publish(queue)
	}
}

func (t totals) publish(queue string) {
	labels := queueLabel(queue)
	metrics.SetGaugeWithLabels([]string{"queue", "waiting"}, float32(t.waiting), labels)
	metrics.SetGaugeWithLabels([]string{"queue", "running"}, float32(t.running), labels)
	metrics.SetGaugeWithLabels([]string{"queue", "tenants"}, float32(t.tenants), labels)
}

func queueLabel(queue string, more ...metrics.Label) []metrics.Label {
	return append([]metrics.Label{{Name: "queue", Value: queue}}, more...)
}
