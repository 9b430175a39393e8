package httpapi_test

import (
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

const sizeAndUsage = `
  weight "usage" { weight = 10 }
  weight "size" {
    weight   = 10
    max_size = 200
  }`

func TestAnOverviewHasTheFrontOfTheQueueAndItsRoom(t *testing.T) {
	r := start(t, sizeAndUsage)
	r.occupy("team", "a")
	r.submit(job("second", forever, "team", "a"))
	r.submit(job("first", forever, "team", "b"))
	must(r.usher.Hold(t.Context(), "second"))

	require.Eventually(t, func() bool {
		reserved := must(r.usher.Overview(t.Context(), "")).Reservations
		return len(reserved) == 1 && reserved[0].ID == "first"
	}, time.Minute, 10*time.Millisecond)

	overview := must(r.usher.Overview(t.Context(), ""))
	require.Len(t, overview.Front, 2)
	assert.Equal(t, []string{"first", "second", "held"}, []string{overview.Front[0].ID, overview.Front[1].ID, overview.Front[1].Cause})
	cores := overview.Capacity.Total.Cores // By the machine's speed.
	whole, used := api.Resources{CPU: 100, Cores: cores, MemoryMB: 100}, api.Resources{CPU: 100, Cores: cores, MemoryMB: 50}
	assert.Equal(t, api.Capacity{Total: whole, Available: whole, Used: used, Reserved: used}, overview.Capacity)
	nodes := must(r.usher.QueueNodes(t.Context(), api.ListOptions{})).Entries
	require.Len(t, nodes, overview.Nodes)
	assert.Equal(t, overview.Capacity, nodes[0].Capacity)

	live := must(r.usher.QueueAllocations(t.Context(), api.ListOptions{})).Entries
	require.Len(t, live, 1)
	assert.Equal(t, []any{"occupant", "a", "running", used}, []any{live[0].JobID, live[0].Tenant, live[0].State, live[0].Resources})
	assert.Empty(t, must(r.usher.QueueAllocations(t.Context(), api.ListOptions{Tenant: "b"})).Entries)

	history := must(r.usher.ShareHistory(t.Context(), "", "", time.Minute))
	require.Len(t, history.Tenants, 2)
	last, largest := len(history.Times)-1, history.Tenants[0]
	assert.Equal(t, []any{"a", 1.0, 0.5}, []any{largest.Name, *largest.Share[last], *largest.Due[last]})
}

func TestAPreviewIsWhatApplyingItsHCLBrings(t *testing.T) {
	r := start(t, sizeAndUsage)
	r.occupy("team", "a")
	for i := range 120 {
		j := job(fmt.Sprint("job-", i), forever, "team", []string{"a", "b", "c"}[i%3])
		j.Priority, j.TaskGroups[0].Tasks[0].Resources.MemoryMB = new(50+i%4), new(10+i*7%90)
		r.submit(j)
	}
	must(r.usher.Hold(t.Context(), "job-3"))

	for _, weights := range []map[string]float64{{}, {"usage": -7.5}, {"usage": 0, "size": 0}, {"usage": 3, "size": -40}} {
		before := r.order()
		preview := must(r.usher.PreviewWeights(t.Context(), "", weights))
		assert.Equal(t, before, r.order(), "a preview changes nothing")
		assert.Equal(t, 120, preview.Ranked)
		require.Len(t, preview.Front, 100)

		must(r.usher.ApplyQueues(t.Context(), api.ApplyRequest{HCL: preview.HCL}))
		after := must(r.usher.QueueJobs(t.Context(), api.ListOptions{})).Entries
		for i, previewed := range preview.Front {
			require.Equal(t, after[i].ID, previewed.ID, "position %d with %v", i+1, weights)
			require.Equal(t, after[i].AdjustedPriority, previewed.AdjustedPriority)
			require.Equal(t, previewed.ID, before[previewed.From-1])
		}
	}

	for message, weights := range map[string]map[string]float64{
		`no weight "sise"`: {"sise": 1}, "must be a number": {"size": math.NaN()}, "add up to more than": {"size": math.Inf(-1)},
	} {
		_, err := r.usher.PreviewWeights(t.Context(), "", weights)
		assertRefused(t, err, http.StatusBadRequest, message)
	}
}
