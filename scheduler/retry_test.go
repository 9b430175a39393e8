package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

// Whatever fails or is stopped, and whenever: with enough retries each index succeeds exactly once,
// never runs twice at once, and starts only within its throttle and after all of the stage before it.
func TestRetriesRunEachIndexToOneSuccess(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := &scenario{world: newWorld(t, "", nodeOf("n", 5000, 0))}
		const count, throttle = 12, 4
		s.do(parseLine(t, fmt.Sprintf("submit p count=%d throttle=%d stages=a,b:a restart=1,0s,1h", count, throttle)))
		s.do(parseLine(t, "submit report after=p"))
		job := func(id string) *state.Job { return s.store.View().Job(state.DefaultNamespace, id) }
		succeeded, ids := map[string][]int32{}, map[string]bool{}
		for step := 0; job("report").Outcome != state.Job_SUCCEEDED; step++ {
			require.Less(t, step, 5000, "seed %d makes no progress", seed)
			s.now += minute
			for _, a := range s.decide() {
				require.False(t, ids[a.Id] || slices.Contains(succeeded[a.Group], a.Index), "seed %d starts %s[%d] again", seed, a.Group, a.Index)
				ids[a.Id] = true
				require.Len(t, succeeded[map[string]string{"b": "a", "main": "b"}[a.Group]], map[string]int{"b": count, "main": count}[a.Group], "seed %d", seed)
			}
			live, indexes := slices.Collect(s.store.View().LiveAllocations(queueName)), map[int32]bool{}
			for _, a := range live {
				indexes[a.Index] = true
			}
			require.True(t, len(indexes) == len(live) && len(live) <= throttle, "seed %d", seed)

			// Any of these commands may be refused.
			switch roll := random.IntN(30); {
			case roll == 0 && !job("p").Finished():
				_, _ = s.apply(stop("p", false))
			case roll == 1:
				_, _ = s.apply(stopIndexes(job("p"), pick(random, "a", "b"), random.IntN(count), random.IntN(count)))
			case roll == 2:
				s.do(parseLine(t, "failover"))
			case roll < 6 || len(live) == 0:
				_, _ = s.apply(retry(pick(random, "p", "report")))
			default:
				a := pick(random, live...)
				how := pick(random, state.Allocation_SUCCEEDED, state.Allocation_SUCCEEDED, state.Allocation_FAILED, state.Allocation_TIMED_OUT, state.Allocation_STOPPED)
				if s.end(a.Id, how); how == state.Allocation_SUCCEEDED {
					succeeded[a.Group] = append(succeeded[a.Group], a.Index)
				}
			}
		}
		require.Equal(t, state.Job_SUCCEEDED, job("p").Outcome, "seed %d", seed)
	}
}
