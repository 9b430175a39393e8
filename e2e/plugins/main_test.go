//go:build e2e

// Package plugins_test runs plugins, good and bad, under real servers.
package plugins_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) {
	rogue.Serve()
	testbinary.Main(m)
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, testbinary.Patience, 100*time.Millisecond)
}

func list[T any](t *testing.T, a *testbinary.Agent, args ...string) (entries []T) {
	assert.NoError(t, json.Unmarshal([]byte(a.MustRun(append(args, "-json")...)), &entries))
	return entries
}

// order lists the waiting jobs as "ID=FACTOR", with a ? after a factor that is only assumed.
func order(t *testing.T, a *testbinary.Agent, weight string) (jobs []string) {
	for _, job := range list[api.QueueJob](t, a, "queue", "jobs") {
		entry := fmt.Sprintf("%s=%g", job.ID, job.Factors[weight].Factor)
		if job.Factors[weight].Assumed {
			entry += "?"
		}
		jobs = append(jobs, entry)
	}
	return jobs
}

func awaitOrder(t *testing.T, a *testbinary.Agent, weight string, want ...string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, want, order(t, a, weight)) })
}

func statusOf(t *testing.T, a *testbinary.Agent, name string) api.RunningPlugin {
	for _, server := range list[api.ServerPlugins](t, a, "plugin", "status") {
		for _, plugin := range server.Running {
			if plugin.Name == name {
				return plugin
			}
		}
	}
	return api.RunningPlugin{}
}
