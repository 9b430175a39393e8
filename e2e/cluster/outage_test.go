//go:build e2e

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

const quickPromotion = `server_stabilization_time = "300ms"`

func TestOrderAndUsageSurviveAFailover(t *testing.T) {
	c := onLoopback(t).launch("", 2)
	client := c.client()
	teams := []string{"heavy", "light", "idle"}
	submit := func(id, team, script string, priority int) {
		job := c.job(id, script)
		job.Meta["team"], job.Priority = team, &priority
		c.submit(client, job)
	}
	submit("past-heavy", "heavy", "sleep 1.5", 50)
	submit("past-light", "light", "sleep 0.3", 50)
	c.awaitJobs("past")
	c.usher("queue", "pause")
	for i := range 60 {
		submit(fmt.Sprint("waiting", i), teams[i%3], "true", 48+i%5)
	}
	standing := func() (order []string, usage map[string]float64) {
		jobs, err := client.QueueJobs(t.Context(), api.ListOptions{})
		require.NoError(t, err)
		for _, job := range jobs.Entries {
			order = append(order, job.ID)
		}
		tenants, err := client.QueueTenants(t.Context(), api.ListOptions{})
		require.NoError(t, err)
		usage = map[string]float64{}
		for _, tenant := range tenants.Entries {
			usage[tenant.Name] = tenant.Usage
		}
		return order, usage
	}

	order, usage := standing()
	require.Len(t, order, 60)
	require.Positive(t, usage["light"])
	c.leader().Kill()
	orderAfter, usageAfter := standing()
	assert.Equal(t, order, orderAfter)
	for _, team := range teams {
		assert.InDelta(t, usage[team], usageAfter[team], usage[team]/1000, "only decay may change the usage of %s", team)
	}
}

func TestLosingAndRecoveringTheQuorum(t *testing.T) {
	c := onLoopback(t).launch(quickPromotion, 1)
	c.submit(c.client(), c.job("running", untilOpen+`; echo ended >> "$0/starts"`))
	c.awaitStart("running")
	c.submit(c.client(), c.job("waiting", "true"))
	survivor := c.leader()
	for _, s := range c.except(survivor) {
		s.Kill()
	}

	started := time.Now()
	refused := testbinary.Run(t, "namespace", "apply", "new", "-address", survivor.url)
	t.Logf("the write failed after %v: %s", time.Since(started).Round(time.Millisecond), refused.Stderr)
	assert.Contains(t, refused.Stderr, "no quorum")
	assert.False(t, c.get(survivor.url+"/v1/agent/health", new(any)))
	var stale []struct{ ID string }
	assert.True(t, c.get(survivor.url+"/v1/jobs?stale", &stale))
	assert.Len(t, stale, 2)
	assert.Contains(t, c.usher("server", "members"), "knows of no leader")
	c.usher("operator", "snapshot", "save", "-stale", "last.snap")
	c.openGate()
	c.awaitStart("ended")
	assert.Zero(t, c.starts()["waiting"])

	assert.Zero(t, survivor.Stop())
	assert.Contains(t, c.usher("operator", "raft", "recover", survivor.dataDir), "only member")
	c.start(survivor)
	for _, s := range c.except(survivor) {
		require.NoError(t, os.RemoveAll(s.dataDir))
		c.start(s)
	}
	c.awaitHealth()
	assert.Empty(t, audit(map[string]string{"running": "running", "waiting": "waiting"}, c.awaitRecords(""), c.starts()))
	c.awaitEqualStores()
}

func TestARestoreRunsNothingAgain(t *testing.T) {
	c := onLoopback(t).launch("", 1)
	acknowledged := map[string]string{}
	for _, id := range []string{"running", "waiting1", "waiting2", "waiting3"} {
		c.submit(c.client(), c.job(id, untilOpen))
		c.awaitStart("running")
		acknowledged[id] = id
	}
	backup := filepath.Join(c.dir, "backup.snap")
	c.usher("operator", "snapshot", "save", backup)
	require.Contains(t, c.usher("operator", "snapshot", "inspect", backup), "3 pending, 1 running")
	c.openGate()
	c.awaitJobs("")

	restore := func(fresh string) {
		c.usher("operator", "snapshot", "restore", backup, "-address", c.except(c.leader())[0].url)
		c.submit(c.client(), c.job(fresh, "true"))
		jobs := c.awaitRecords("")
		assert.Len(t, jobs, 5)
		assert.Empty(t, audit(acknowledged, jobs, c.starts()))
		assert.Equal(t, 1, c.starts()[fresh], "the engine obeys the restored cluster")
		c.awaitEqualStores()
	}
	// The first cluster reaches a higher term than its successor will.
	for range 3 {
		c.usher("operator", "raft", "transfer-leadership")
	}
	restore("on-the-same-cluster")

	for _, s := range c.servers {
		s.Kill()
		require.NoError(t, os.RemoveAll(s.dataDir))
	}
	c.launch("", 1)
	restore("on-a-rebuilt-cluster")
}
