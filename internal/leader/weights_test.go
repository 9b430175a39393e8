package leader_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/internal/testkit/testbinary"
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

func TestAJobThatAWeightFailsOnHoldsUpNoOther(t *testing.T) {
	for _, mode := range []rogue.Mode{rogue.Crash, rogue.Hang} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			r, _ := startWithRogue(t, "")
			r.occupy("holder", "a")
			r.submit(job("scored", "a", forever, priority(90)))
			r.settle()
			r.submit(job("odd", "a", quick, meta("provoke", string(mode)), meta("factor", "1")), job("later", "a", quick, meta("factor", "0.5")))
			r.stop("holder")
			r.awaitRunning("scored")
			if mode == rogue.Hang {
				assert.Zero(t, r.plugin("rogue").Restarts, "the placement waited for the call's deadline")
			}

			client, err := api.NewClient(api.Config{Address: r.URL})
			require.NoError(t, err)
			defer client.Close()
			testbinary.Wait(t, "the job to be named", func() bool {
				servers, err := client.Plugins(t.Context())
				require.NoError(t, err)
				setAside := servers[0].Running[1].SetAside
				return len(setAside) == 1 && setAside[0].JobID == "odd"
			})
			r.submit(job("last", "a", quick, meta("factor", "1")))
			testbinary.Wait(t, "the others' scores", func() bool {
				return maps.Equal(scores(r.ranking()), map[string]float64{"odd": 50, "later": 55, "last": 60})
			})
		})
	}
}

func TestASlowWeightCatchesUpWhileJobsArePlaced(t *testing.T) {
	t.Parallel()
	r, plugin := startWithRogue(t, "")
	r.occupy("holder", "a")
	plugin.Set(t, rogue.Plodding)
	r.submit(job("parent", "a", forever, parameterized, meta("factor", "1")))
	r.flood("parent", 300)
	r.submit(job("urgent", "a", forever, priority(90)))
	r.stop("holder")
	r.awaitRunning("urgent")
	lowest := func() float64 { return slices.Min(slices.Collect(maps.Values(scores(r.ranking())))) }
	assert.Equal(t, 50.0, lowest(), "the placement waited for every answer")

	plugin.Set(t, rogue.Behave)
	testbinary.Wait(t, "every job to be scored", func() bool { return lowest() == 60 })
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
