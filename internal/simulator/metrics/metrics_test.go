package metrics_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state/resource"
)

// On four processors, ann's job takes all for 60 s. One of bo's then waits 40 s to run for 2, and the other is refused.
var (
	workload = &replay.Workload{Cluster: replay.Processors(4), Log: trace.Log{Tenants: []string{"ann", "bo"}, Jobs: []trace.Job{
		{Size: resource.Vector{CPU: 4000}}, {Submit: 20_000, Size: resource.Vector{CPU: 1000}, Tenant: 1}, {Submit: 30_000, Size: resource.Vector{CPU: 1000}, Tenant: 1},
	}}}
	outcomes = []replay.Outcome{{End: 60_000, Run: 60_000, Turn: 1}, {Start: 60_000, End: 62_000, Run: 2000, Turn: 2}, {}}
)

func TestSummarize(t *testing.T) {
	ann := metrics.Stats{Jobs: 1, Slowdown: 1, Utilization: 240.0 / 248}
	bo := metrics.Stats{Jobs: 1, MeanWait: 40, P95Wait: 40, MaxWait: 40, Slowdown: 4.2, Utilization: 2.0 / 248}
	assert.Equal(t, metrics.Summary{
		Stats:   metrics.Stats{Jobs: 2, MeanWait: 20, P95Wait: 40, MaxWait: 40, Slowdown: 2.6, Utilization: 242.0 / 248},
		Refused: 1,
		Tenants: []metrics.Group{{Name: "bo", Stats: bo}, {Name: "ann", Stats: ann}},
		Sizes:   []metrics.Group{{Name: "1", Stats: bo}, {Name: "3 to 4", Stats: ann}},
	}, metrics.Summarize(workload, outcomes, 0))
	assert.Equal(t, 4.2, metrics.Summarize(workload, outcomes, 1).Slowdown)
}

func TestTimeline(t *testing.T) {
	timeline := metrics.Period{End: 80_000, Steps: 2}.Timeline(workload, outcomes, metrics.CPU, []string{"bo"})
	assert.InDeltaSlice(t, []float64{0.5, 0.5}, timeline.Waiting, 1e-9)
	assert.InDeltaSlice(t, []float64{1, 0.5125}, timeline.Utilization, 1e-9)
	assert.InDeltaSlice(t, []float64{0, 0.0125}, timeline.ByTenant[0], 1e-9)
}
