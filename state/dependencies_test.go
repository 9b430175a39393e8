package state_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestTheEndOfADependencyCostsLittleHoweverManyRemain(t *testing.T) {
	allocationsPerEnd := func(shards int) float64 {
		f, gather := newFixture(t), register("default", "gather", 1)
		for i := range shards {
			f.must(register("default", fmt.Sprint("shard-", i), 1))
			following(gather, fmt.Sprint("shard-", i))
		}
		f.must(gather)
		ended := 0
		end := func() {
			f.must(stop(fmt.Sprint("shard-", ended), false))
			ended++
		}
		each := testing.AllocsPerRun(10, end)
		f.reload()
		for ended < shards {
			require.False(t, f.View().Job("default", "gather").Eligible())
			end()
		}
		require.True(t, f.View().Job("default", "gather").Eligible())
		return each
	}
	require.Less(t, allocationsPerEnd(1000), 2*allocationsPerEnd(20))
}

func TestAJobWaitsOnlyForWhatItsLatestVersionNames(t *testing.T) {
	f := newFixture(t)
	for _, id := range []string{"old", "kept", "new"} {
		f.must(register("default", id, 1))
	}
	for _, dependencies := range [][]string{{"old", "kept"}, {"kept", "new"}} {
		for _, id := range []string{"updated", "other", "purged"} {
			f.must(following(register("default", id, 1), dependencies...))
		}
	}
	f.must(stop("purged", true))
	before := f.View().Job("default", "updated")
	f.must(stop("old", false))
	require.Same(t, before, f.View().Job("default", "updated"))
	f.must(stop("kept", false))
	require.False(t, f.View().Job("default", "updated").Eligible())
	f.must(stop("new", false))
	require.True(t, f.View().Job("default", "updated").Eligible())
	require.True(t, f.View().Job("default", "other").Eligible())
	require.Nil(t, f.View().Job("default", "purged"))
}

func TestALongCycleIsToldBriefly(t *testing.T) {
	f := newFixture(t)
	f.must(register("default", "j0", 1))
	for i := 1; i < 500; i++ {
		f.must(following(register("default", fmt.Sprint("j", i), 1), fmt.Sprint("j", i-1)))
	}
	f.refused(following(register("default", "j0", 2), "j499"), state.ErrInvalid,
		"j0 waits for j499 waits for j498, and so on through 495 more jobs, until j2 waits for j1 waits for j0; remove")
}
