package replay_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state"
)

const formula = `
weight "age" { weight = 10 }
weight "usage" { weight = 10 }
weight "size" {
  weight   = 10
  max_size = 100000
}
`

func queueOf(t testing.TB, body string) *state.QueueConfig {
	queues, err := config.ParseQueues("test.hcl", []byte("queue \"default\" {\n"+body+"\n}"))
	require.NoError(t, err)
	return queues[0]
}

func weightsOf(t testing.TB, workload *replay.Workload, options pluginhost.Options) *replay.Weights {
	weights := replay.NewWeights(workload, options)
	t.Cleanup(weights.Close)
	return weights
}

func kth(t testing.TB) *replay.Workload { return archived(t, "KTH-SP2") }

// archived returns a log of the Parallel Workloads Archive.
func archived(t testing.TB, name string) *replay.Workload {
	file, err := os.Open("../../../../shared/traces/" + name + ".swf.gz")
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("CI") == "" {
		t.Skip("the log is missing:", err)
	}
	require.NoError(t, err)
	defer file.Close()
	log, err := trace.Read(file, trace.Options{})
	require.NoError(t, err)
	workload, err := replay.Fit(log, replay.Processors(log.Processors))
	require.NoError(t, err)
	return workload
}

// The values come from a brute-force model of the rules. Published runs give
// slowdowns of 92.58 and 69.41 for the second and third.
func TestARealLogGivesTheReferenceValues(t *testing.T) {
	workload := kth(t)
	require.Len(t, workload.Jobs, 28_481)
	weights := weightsOf(t, workload, pluginhost.Options{})
	const never, short = "overdue_after = \"0s\"\n", "weight \"time_limit\" {\nweight = 10\nmax_limit = \"4h\"\n}"
	for name, c := range map[string]struct {
		body                         string
		slowdown, mean, worst, error float64
	}{
		"serial":           {never + `backfill = "off"`, 6814.97, 353_776.4, 946_685, 0.001},
		"easy":             {never + `backfill = "priority"`, 92.69, 6834.6, 262_194, 0.001},
		"shortest":         {never + `backfill = "shortest"`, 69.39, 5903.7, 284_815, 0.001},
		"formula serial":   {formula + never + `backfill = "off"`, 769.49, 72_170.3, 26_267_931, 0.03},
		"formula priority": {formula + never + `backfill = "priority"`, 69.97, 7258.7, 2_647_914, 0.03},
		"formula overdue":  {formula, 57.44, 5663.3, 466_591, 0.03},
		"formula limit":    {formula + short, 48.09, 5225.4, 350_055, 0.03},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := replay.Run(t.Context(), workload, queueOf(t, "learn_run_times = false\n"+c.body), weights, nil)
			require.NoError(t, err)
			got := metrics.Summarize(workload, result.Outcomes, 0)
			t.Logf("slowdown %.2f, mean wait %.1f s, worst wait %.0f s", got.Slowdown, got.MeanWait, got.MaxWait)
			assert.InEpsilon(t, c.slowdown, got.Slowdown, c.error)
			assert.InEpsilon(t, c.mean, got.MeanWait, c.error)
			assert.InEpsilon(t, c.worst, got.MaxWait, c.error)
		})
	}
}
