package yarnsim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func granted(t *testing.T, scenarios ...Scenario) map[string][]int {
	totals := map[string][]int{}
	for _, scenario := range scenarios {
		results, err := Replay(scenario)
		require.NoError(t, err, scenario)
		for _, result := range results {
			totals[result.Client] = append(totals[result.Client], result.Granted)
			received, excess := 0, 0
			for _, beat := range result.Heartbeats {
				received, excess = received+beat.Granted, excess+beat.Excess
			}
			require.Equal(t, []int{result.Granted, result.Excess}, []int{received, excess}, "%s: %s", result.Client, scenario)
		}
	}
	return totals
}

func TestTraces(t *testing.T) {
	require.Equal(t, map[string][]int{
		"every-heartbeat": {3, 3, 4, 5},
		"blocking-launch": {3, 3, 4, 6},
		"hadoop":          {3, 3, 4, 4},
		"usher":           {3, 3, 3, 3},
	}, granted(t, Traces()...))
}

func TestUsherGetsWhatItWantsAtAnySpeeds(t *testing.T) {
	times := []time.Duration{0, 30 * time.Millisecond, time.Second, 30 * time.Second}
	for _, wanted := range []int{1, 7} {
		for _, grant := range times {
			for _, launch := range times {
				s := Scenario{Wanted: wanted, Heartbeat: 500 * time.Millisecond, Grant: grant, Launch: launch}
				require.Equal(t, []int{wanted}, granted(t, s)["usher"], s)
			}
		}
	}
}

func TestReplayHasLimits(t *testing.T) {
	for want, s := range map[string]Scenario{
		"from 1 to 1000": {Wanted: 1001, Heartbeat: time.Second},
		"from 1ms to 1m": {Wanted: 1},
		"from 0s to 5m":  {Wanted: 1, Heartbeat: time.Second, Launch: -1},
		"was not done":   {Wanted: 1000, Heartbeat: time.Second, Launch: time.Minute},
	} {
		_, err := Replay(s)
		require.ErrorContains(t, err, want)
	}
}
