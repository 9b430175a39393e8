package leader_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/testkit/testbinary"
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
	assert.WithinDuration(t, r.Clock.Wall().Add(time.Hour), urgent.Ranking.WallTime(urgent.Latest.StartsAt), agenttest.Patience)
	running, err := r.Server.Explain(t.Context(), "default", "holder")
	require.NoError(t, err)
	assert.Nil(t, running)

	r.submit(job("last", "a", quick))
	testbinary.Wait(t, "the cached ranking to expire", func() bool { return r.ranking().Len() == 5004 })
}
