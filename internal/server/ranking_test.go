package server_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/pluginhost/rogue"
	"github.com/usher/usher/internal/testbinary"
)

func TestAListingHasTheCallersOwnWrite(t *testing.T) {
	r := start(t, 1, allWeights)
	r.occupy("holder", "a")
	for i, id := range numbered("j", 50) {
		r.submit(job(id, "a", quick))
		require.Equal(t, i+1, r.ranking().Len())
	}
}

func TestOnlyTheDepthsOfALongQueueAreCached(t *testing.T) {
	r := start(t, 1, "")
	r.occupy("holder", "a", meta("usher_time_limit", "1h"))
	r.submit(job("parent", "a", quick, parameterized))
	r.flood("parent", 5001)
	testbinary.Wait(t, "two readers to share a ranking", func() bool {
		first, second := r.ranking(), r.ranking()
		return second.Cached && second.Snapshot == first.Snapshot && second.AsOf.Equal(first.AsOf)
	})

	r.submit(job("urgent", "a", quick, priority(90)), job("humble", "a", quick, priority(1)))
	firstPage, err := r.Server.Ranking(t.Context(), "default", 20)
	require.NoError(t, err)
	assert.False(t, firstPage.Cached)
	assert.Equal(t, "urgent", firstPage.Standing(1).Job.Id)

	humble, err := r.Server.Explain(t.Context(), "default", "humble")
	require.NoError(t, err)
	assert.Equal(t, 5003, humble.Position)
	urgent, err := r.Server.Explain(t.Context(), "default", "urgent")
	require.NoError(t, err)
	assert.WithinDuration(t, r.Clock.Wall().Add(time.Hour), urgent.Ranking.WallTime(urgent.StartsAt), agenttest.Patience)
	running, err := r.Server.Explain(t.Context(), "default", "holder")
	require.NoError(t, err)
	assert.Nil(t, running)

	r.submit(job("last", "a", quick))
	testbinary.Wait(t, "the cached ranking to expire", func() bool { return r.ranking().Len() == 5004 })
}

func TestTheQueueOutlivesABadWeight(t *testing.T) {
	for _, mode := range []rogue.Mode{rogue.Crash, rogue.Hang, rogue.NaN, rogue.Miscount} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			plugin := rogue.Install(t, dir, "rogue")
			r := rig{agenttest.Start(t, fmt.Sprintf("plugin_dir = %q\n", dir)+queueBlock("default", 1, `weight "rogue" { weight = 10 }`)), t}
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
