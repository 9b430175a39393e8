package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/pluginhost/rogue"
	"github.com/usher/usher/internal/testbinary"
)

// startWithRogue starts a queue of one slot, with a weight of 10 that misbehaves on demand.
func startWithRogue(t testing.TB, otherWeights string) (rig, rogue.Plugin) {
	dir := t.TempDir()
	plugin := rogue.Install(t, dir, "rogue")
	hcl := fmt.Sprintf("plugin_dir = %q\n", dir) + queueBlock("default", 1, otherWeights+`weight "rogue" { weight = 10 }`)
	return rig{agenttest.Start(t, hcl), t}, plugin
}

func TestTheQueueOutlivesABadWeight(t *testing.T) {
	for _, mode := range []rogue.Mode{rogue.Crash, rogue.Hang, rogue.NaN, rogue.Miscount} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			r, plugin := startWithRogue(t, "")
			r.occupy("holder", "a")
			r.submit(job("known", "a", quick, meta("factor", "0.5")))
			require.Equal(t, map[string]float64{"known": 55}, scores(r.ranking()))

			plugin.Set(t, mode)
			r.submit(job("new", "a", quick, meta("factor", "1")), job("urgent", "a", forever, priority(90), meta("factor", "1")))
			r.stop("holder")
			r.awaitRunning("urgent")
			ranking := r.ranking()
			assert.Equal(t, map[string]float64{"known": 55, "new": 50}, scores(ranking))
			assert.False(t, ranking.Standing(1).Score.Terms[0].Assumed)
			assert.True(t, ranking.Standing(2).Score.Terms[0].Assumed)
			assert.NotEmpty(t, ranking.Standing(2).Score.Terms[0].Reason)

			plugin.Set(t, rogue.Behave)
			testbinary.Wait(t, "the true order to return", func() bool { return scores(r.ranking())["new"] == 60 })
			assert.Equal(t, []string{"new", "known"}, order(r.ranking()))
		})
	}
}

func TestDecisionsAmongScoredJobsCallNoPlugin(t *testing.T) {
	r := start(t, 1, allWeights)
	r.occupy("holder", "a")
	ids := numbered("j", 10)
	for _, id := range ids {
		r.submit(job(id, "a", quick))
	}
	r.settle()
	calls := func() int64 { return r.plugin("age").Calls + r.plugin("usage").Calls + r.plugin("size").Calls }
	before := calls()
	require.Positive(t, before)
	r.stop("holder")
	r.awaitEnd(ids...)
	assert.Equal(t, before, calls())
}

func TestANewPluginBinaryCostsNoJobItsPlace(t *testing.T) {
	t.Parallel()
	r, plugin := startWithRogue(t, "")
	r.occupy("holder", "a")
	r.submit(job("low", "a", quick, meta("factor", "0.1")), job("high", "a", quick, meta("factor", "0.9")))
	want, old := scores(r.ranking()), r.plugin("rogue")

	plugin.Release(t, "2")
	require.NoError(t, r.Reload())
	testbinary.Wait(t, "the new binary to be asked", func() bool {
		require.Equal(t, want, scores(r.ranking()))
		now := r.plugin("rogue")
		return now.Version == "2" && now.Calls > old.Calls
	})
	assert.Equal(t, want, scores(r.ranking()))
}
