package pluginhost_test

import (
	"fmt"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/leader/pluginhost/rogue"
)

// BenchmarkDecisionsBesideASlowPlugin drains jobs that are already scored through
// one slot of a real server, so that each start is a decision of its own. Every
// job asks to be scored again each second, which keeps the plugin in use.
func BenchmarkDecisionsBesideASlowPlugin(b *testing.B) {
	const jobs = 1000
	dir := b.TempDir()
	plugin := rogue.Install(b, dir, "rogue")
	a := agenttest.Start(b, fmt.Sprintf(`
plugin_dir = %q
queue "default" {
  allocator "local" { cpu = 100 }
  weight "rogue" { weight = 10 }
}`, dir))
	client, err := api.NewClient(api.Config{Address: a.URL})
	require.NoError(b, err)
	defer client.Close()

	task := nomad.NewTask("t", "raw_exec").SetConfig("command", "true")
	parent := nomad.NewBatchJob("work", "work", "global", 50).AddTaskGroup(nomad.NewTaskGroup("g", 1).AddTask(task))
	parent.ParameterizedJob, parent.Meta = &nomad.ParameterizedJobConfig{}, map[string]string{"factor": "0.5", "say": "again"}
	_, _, err = client.Nomad().Jobs().Register(parent, nil)
	require.NoError(b, err)

	calls := func() int64 { return a.Plugins().Status()[1].Calls }
	drain := func(mode rogue.Mode) (time.Duration, int64) {
		require.NoError(b, client.PauseQueue(b.Context(), "default"))
		var last string
		for range jobs {
			child, _, err := client.Nomad().Jobs().Dispatch("work", nil, nil, "", nil)
			require.NoError(b, err)
			last = child.DispatchedJobID
		}
		_, err := client.QueueJobs(b.Context(), api.ListOptions{}) // It answers once all are scored.
		require.NoError(b, err)
		plugin.Set(b, mode)
		defer plugin.Set(b, rogue.Behave)

		began, before := time.Now(), calls()
		require.NoError(b, client.ResumeQueue(b.Context(), "default"))
		_, err = client.Wait(b.Context(), last)
		require.NoError(b, err)
		return time.Since(began), calls() - before
	}

	var quick, slow time.Duration
	var slowCalls int64
	for b.Loop() {
		for _, mode := range []rogue.Mode{rogue.Behave, rogue.Slow, rogue.Slow, rogue.Behave} {
			if took, calls := drain(mode); mode == rogue.Slow {
				slow, slowCalls = slow+took, slowCalls+calls
			} else {
				quick += took
			}
		}
	}
	drained := float64(2 * jobs * b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quick.Seconds()*1000/drained, "quick-ms/job")
	b.ReportMetric(slow.Seconds()*1000/drained, "slow-ms/job")
	b.ReportMetric(100*float64(slowCalls)*0.1/slow.Seconds(), "%-of-time-in-plugin")
	b.ReportMetric(float64(slow)/float64(quick), "ratio")
}
