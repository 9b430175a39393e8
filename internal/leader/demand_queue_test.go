package leader_test

import (
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
)

func TestDemandIsWhatMoreNodesWouldStart(t *testing.T) {
	r := start(t, 1, `tenant "capped" { max_running = 1 }`)
	r.occupy("running", "capped")
	r.submit(
		job("array", "a", quick, func(j *nomad.Job) { j.TaskGroups[0].Count = new(5) }),
		job("too-large", "a", quick, slots(2)),
		job("at-its-limit", "capped", quick),
		job("follows", "a", quick, meta("usher_after", "running")),
	)
	r.settle()
	var counts []int64
	for _, demand := range r.ranking().Demand() {
		counts = append(counts, demand.Allocations)
	}
	require.ElementsMatch(t, []int64{5, 1}, counts)
}
