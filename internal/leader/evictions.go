package leader

import (
	"strings"

	"github.com/armon/go-metrics"

	"github.com/usher/usher/state"
)

// countEvictions publishes those of a plan's victims that were evicted, and the work that they lose.
func (l *loop) countEvictions(plan *state.Plan) {
	for victim := range plan.Victims() {
		row := l.leader.store.View().Allocation(victim.AllocationId)
		if row.GetEviction() == nil {
			continue
		}
		labels := queueLabel(l.name, metrics.Label{Name: "rule", Value: strings.ToLower(row.Eviction.Rule.String())})
		lost := state.Duration(max(0, row.Eviction.EvictedAt-row.Since())).Seconds() * float64(row.Load().Size.CPU) / state.Millicores
		metrics.IncrCounterWithLabels([]string{"queue", "evictions"}, 1, labels)
		metrics.IncrCounterWithLabels([]string{"queue", "lost_core_seconds"}, float32(lost), labels)
	}
}
