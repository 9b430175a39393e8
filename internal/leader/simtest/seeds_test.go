package simtest

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const usualJobs = 6

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seedCount = flag.Uint64("seeds", unlessRacing(2000, 20), "how many histories to run; with 1, it is printed")
	jobCount  = flag.Int("jobs", usualJobs, "how many jobs, and as many faults, a history has at most")
)

func unlessRacing(usual, racing uint64) uint64 {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return racing
	}
	return usual
}

func TestMain(m *testing.M) {
	// Next to nothing is live, so by default the collector would run all the time.
	debug.SetGCPercent(1000)
	m.Run()
}

// forSeeds spreads seeds over the processors, until one fails.
func forSeeds(t *testing.T, count uint64, try func(t *testing.T, seed uint64)) {
	t.Run("seeds", func(t *testing.T) {
		for workers, worker := uint64(runtime.GOMAXPROCS(0)), uint64(0); worker < workers; worker++ {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				for i := worker; i < count; i += workers {
					try(t, *firstSeed+i)
				}
			})
		}
	})
}

func replay(seed uint64, jobs int) string {
	return fmt.Sprintf("go test ./internal/leader/simtest -v -run Promises -seed %d -seeds 1 -jobs %d", seed, jobs)
}

func TestTheLeaderKeepsItsPromises(t *testing.T) {
	var mu sync.Mutex
	counts := map[string]int{}
	forSeeds(t, *seedCount, func(t *testing.T, seed uint64) {
		s := simulate(t, seed, *jobCount, "")
		if *seedCount == 1 {
			t.Log("\n" + s.history())
		}
		if s.failed() {
			t.Fatalf("%s: %s\n%s", s.breach, s.detail, replay(seed, *jobCount))
		}
		mu.Lock()
		defer mu.Unlock()
		for what, count := range s.counts {
			counts[what] += count
		}
	})
	if t.Failed() {
		return
	}
	t.Log(counts)
	// The histories prove nothing about what never happens in them.
	for _, what := range []string{
		"evictions by GUARANTEE", "evictions by PRIORITY", "evictions by EXPEDITE", "evictions by DRAIN", "tasks of later stages", "collected jobs",
		"jobs that succeeded on a retry", "commits of unknown outcome", "proposals of a deposed leader", "repeated reports", "withdrawn nominees",
		"scores compared", "moves to the archive", tookOver, rankedAhead,
	} {
		assert.GreaterOrEqual(t, counts[what], int(*seedCount/400), what)
	}
}

func TestASeedGivesTheSameHistoryTwice(t *testing.T) {
	forSeeds(t, max(1, *seedCount/40), func(t *testing.T, seed uint64) {
		require.Equal(t, simulate(t, seed, *jobCount, "").history(), simulate(t, seed, *jobCount, "").history(), replay(seed, *jobCount))
	})
}
