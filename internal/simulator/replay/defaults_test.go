package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/state"
)

func outcomesOn(t *testing.T, workload *replay.Workload, queue *state.QueueConfig) []replay.Outcome {
	result, err := replay.Run(t.Context(), workload, queue, weightsOf(t, workload, pluginhost.Options{}), nil)
	require.NoError(t, err)
	return result.Outcomes
}

func TestTheDefaultsBeatFirstComeFirstServedOnRealLogs(t *testing.T) {
	for name, c := range map[string]struct {
		log                        string
		load, slowdown, worstTimes float64
	}{
		"KTH":          {"KTH-SP2", 1, 48, 1.5},
		"KTH squeezed": {"KTH-SP2", 1.25, 175, 2},
		"HPC2N":        {"HPC2N", 1, 48, 1.5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			workload := archived(t, c.log)
			workload.Squeeze(c.load)
			baseline := metrics.Summarize(workload, outcomesOn(t, workload, replay.Baseline()), 0)
			got := metrics.Summarize(workload, outcomesOn(t, workload, config.DefaultQueue()), 0)
			assert.LessOrEqual(t, got.Slowdown, c.slowdown)
			assert.LessOrEqual(t, got.MeanWait, baseline.MeanWait)
			assert.LessOrEqual(t, got.MaxWait, c.worstTimes*baseline.MaxWait)
		})
	}
}

func TestTheDefaultsBackfillWithoutTimeLimits(t *testing.T) {
	t.Parallel()
	workload := kth(t)
	workload.ForgetLimits()
	got := metrics.Summarize(workload, outcomesOn(t, workload, config.DefaultQueue()), 0)
	assert.LessOrEqual(t, got.Slowdown, 80.0)
	assert.LessOrEqual(t, got.MaxWait, 160*3600.0)
}

func TestAnIdleTenantsQuickJobOvertakesAFloodOfAnyAge(t *testing.T) {
	const day, slots = 86_400, 2
	for name, c := range map[string]struct {
		tenants, run int
		limit        string
	}{
		"long jobs": {1, 3600, "60"}, "short jobs, and no limit": {1, 300, ""}, "three floods": {3, 3600, "60"},
	} {
		t.Run(name, func(t *testing.T) {
			var rows strings.Builder
			for i := range 12 * day * slots / c.run {
				fmt.Fprintf(&rows, "%d,flood%d,0,%d,%d,1\n", i, i%c.tenants, c.run, 2*c.run)
			}
			fmt.Fprintf(&rows, "quick,idle,%d,5,%s,1\n", 10*day+1, c.limit)
			workload := workloadOf(t, replay.Processors(slots), columns+rows.String())
			outcomes := outcomesOn(t, workload, config.DefaultQueue())
			quick, passedBy := outcomes[len(outcomes)-1], 0
			for _, other := range outcomes {
				if other.Start >= workload.Jobs[len(outcomes)-1].Submit && other.Turn < quick.Turn {
					passedBy++
				}
			}
			assert.LessOrEqual(t, passedBy, 1, "only the one whose turn it was as overdue")
		})
	}
}

// The cheat sends two one-second jobs after each of its real ones, all with the same size and limit.
func TestTeachingWithShortJobsWinsNoLastingShare(t *testing.T) {
	const hour, days, slots = 3600, 20, 8
	var rows strings.Builder
	for at := 0; at < days*24*hour; at += hour / slots {
		fmt.Fprintf(&rows, "h%d,honest,%d,%d,%d,1\n", at, at, hour, 2*hour)
		for i, run := range []int{1, 1, hour} {
			fmt.Fprintf(&rows, "c%d-%d,cheat,%d,%d,%d,1\n", at, i, at, run, 2*hour)
		}
	}
	workload := workloadOf(t, replay.Processors(slots), columns+rows.String())
	used := map[string]float64{}
	for i, outcome := range outcomesOn(t, workload, config.DefaultQueue()) {
		if outcome.End-workload.Jobs[0].Submit <= days*24*hour*1000 {
			used[workload.Tenants[workload.Jobs[i].Tenant]] += float64(outcome.Run)
		}
	}
	t.Logf("the cheat got %.3f of the cluster", used["cheat"]/(used["cheat"]+used["honest"]))
	assert.Less(t, used["cheat"]/(used["cheat"]+used["honest"]), 0.55)
}
