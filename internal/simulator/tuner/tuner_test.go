package tuner_test

import (
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/internal/simulator/tuner"
)

func TestMain(m *testing.M) {
	pluginhost.ServeBuiltin()
	os.Exit(m.Run())
}

func sample(t *testing.T) (*replay.Workload, *replay.Weights) {
	file, err := os.Open("../../../examples/simulate/jobs.csv")
	require.NoError(t, err)
	defer file.Close()
	log, err := trace.Read(file, trace.Options{})
	require.NoError(t, err)
	workload, err := replay.Fit(log, replay.Processors(log.Processors))
	require.NoError(t, err)
	weights := replay.NewWeights(workload, pluginhost.Options{})
	t.Cleanup(weights.Close)
	return workload, weights
}

func options() tuner.Options {
	start := config.NewQueue("default")
	start.MaxPriority = 60
	return tuner.Options{Start: start, TenantBound: tuner.DefaultTenantBound, Seed: 1, Trials: 20}
}

func TestTune(t *testing.T) {
	workload, weights := sample(t)
	tune := func(t *testing.T, options tuner.Options) *tuner.Result {
		result, err := tuner.Tune(t.Context(), workload, weights, options)
		require.NoError(t, err)
		return result
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	result := tune(t, options())

	t.Run("it improves within the bounds", func(t *testing.T) {
		require.Equal(t, tuner.Improved, result.Verdict)
		assert.Less(t, result.Best.Unseen.Slowdown, result.Start.Unseen.Slowdown)
		assert.LessOrEqual(t, result.Best.Fitted.MaxWait, 1.5*result.Baseline.Fitted.MaxWait)
		assert.LessOrEqual(t, result.Best.Fitted.Setback, 2.0)
		assert.EqualValues(t, 60, result.Queue.MaxPriority)
	})
	t.Run("the config as written replays as reported", func(t *testing.T) {
		queues, err := config.ParseQueues("tuned.hcl", []byte(config.Render(result.Queue)))
		require.NoError(t, err)
		replayed, err := replay.Run(t.Context(), workload, queues[0], weights, nil)
		require.NoError(t, err)
		assert.Equal(t, result.Best.Whole.Stats, metrics.Summarize(workload, replayed.Outcomes, 0).Stats)
	})
	t.Run("one core gives the same", func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		again := tune(t, options())
		assert.Equal(t, config.Render(result.Queue), config.Render(again.Queue))
		assert.Equal(t, result.Best, again.Best)
	})
	t.Run("its own result cannot be beaten by the same search", func(t *testing.T) {
		o := options()
		o.Start = result.Queue
		again := tune(t, o)
		assert.Equal(t, tuner.NoGain, again.Verdict)
		assert.Same(t, o.Start, again.Queue)
	})
	t.Run("a bound that nothing meets is told", func(t *testing.T) {
		o := options()
		o.MaxWait, o.Trials = time.Minute, 2
		assert.Equal(t, tuner.OutOfBounds, tune(t, o).Verdict)
	})
	t.Run("a lenient bound on tenants gives way to the starting config", func(t *testing.T) {
		o := options()
		o.Start, o.TenantBound, o.Trials = config.DefaultQueue(), 1, 2
		assert.False(t, tune(t, o).Start.Fitted.WithinBounds)
		o.Lenient = true
		again := tune(t, o)
		assert.True(t, again.Start.Fitted.WithinBounds)
		assert.InDelta(t, again.Start.Fitted.Setback, again.TenantBound, 0.1)
	})
	t.Run("the later part has no say in the search", func(t *testing.T) {
		// Jobs that never meet leave nothing to gain there.
		for i := len(workload.Jobs) * 2 / 3; i < len(workload.Jobs); i++ {
			workload.Jobs[i].Submit = workload.Jobs[i-1].Submit + (7 * 24 * time.Hour).Milliseconds()
		}
		again := tune(t, options())
		assert.Equal(t, result.Best.Fitted, again.Best.Fitted)
		assert.Equal(t, tuner.Overfitted, again.Verdict)
	})
}
