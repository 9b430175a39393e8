//go:build e2e

package yarn_test

import (
	"context"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/yarn/hadoop"
	"github.com/usher/usher/internal/testkit/testbinary"
)

var faults = flag.Bool("faults", false, "Run the slow tests of Hadoop's own faults")

func startForFaults(t *testing.T, options hadoop.Options) cluster {
	if !*faults {
		t.Skip("too slow for CI: add -faults")
	}
	needHadoop(t)
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	options.Dir, options.NodeMemoryMB = testbinary.TempDir(t), 4096
	started, err := hadoop.Start(ctx, options)
	require.NoError(t, err)
	t.Cleanup(started.Stop)
	return cluster{Cluster: started}
}

func TestYARNFaultsOfDaemons(t *testing.T) {
	c := startForFaults(t, hadoop.Options{Nodes: 2, Standby: true, Properties: map[string]string{"yarn.nm.liveness-monitor.expiry-interval-ms": "10000"}})
	s := startServers(t, queue("default", "yarn", c.settings()))
	s.across(t, "ResourceManagerKilled", func(t *testing.T, meanwhile func()) { require.NoError(t, c.FailOver(t.Context(), true, meanwhile)) })
	s.across(t, "ResourceManagerStepsDown", func(t *testing.T, meanwhile func()) { require.NoError(t, c.FailOver(t.Context(), false, meanwhile)) })
	s.across(t, "ResourceManagerAndLeaderKilled", func(t *testing.T, meanwhile func()) {
		leader := s.leader(t)
		leader.Kill()
		require.NoError(t, c.FailOver(t.Context(), true, meanwhile))
		leader.Start()
	})
	t.Run("LostNode", func(t *testing.T) { c.lostNode(t, s) })
}

// Each node holds one of two tasks. With no retries, one attempt spent would fail the job.
func (c cluster) lostNode(t *testing.T, s servers) {
	g := gate{t, t.TempDir()}
	defer g.open("spread") // A task outlives its NodeManager.
	g.submit(s.leader(t), "spread", 0, "-count", "2", "-memory", "3072", "-retries", "0")
	g.await("starts", "spread", 2)
	require.NoError(t, c.RestartNode(0, func() {
		waitForStatus(t, s.leader(t), "spread", "*lost* node")
		g.open("beside")
		g.submit(s.leader(t), "beside", 0, "-memory", "512", "-priority", "90")
		s.await(t, "beside", "complete", 1)
		require.Equal(t, 2, g.count("starts", "spread"))
	}))

	// There is room for the next try only on the node that has come back.
	g.await("starts", "spread", 3)
	g.open("spread")
	g.await("ends", "spread", 3)
	s.await(t, "spread", "complete", 2)
	require.Equal(t, map[string]int{"lost": 1, "complete": 2}, allocations(t, s.leader(t), "spread"))
}

func TestYARNFaultsOfPreemption(t *testing.T) {
	const preemption, root = "yarn.resourcemanager.monitor.capacity.preemption.", "yarn.scheduler.capacity.root."
	c := startForFaults(t, hadoop.Options{
		Nodes: 1,
		Properties: map[string]string{
			"yarn.resourcemanager.scheduler.monitor.enable": "true",
			preemption + "monitoring_interval":              "500",
			preemption + "max_wait_before_kill":             "5000",
			preemption + "total_preemption_per_round":       "1.0",
			preemption + "natural_termination_factor":       "1.0",
		},
		// The queue "default" may borrow all that "owner" leaves idle.
		SchedulerProperties: map[string]string{
			root + "queues": "default,owner", root + "default.capacity": "25", root + "default.user-limit-factor": "4", root + "owner.capacity": "75",
		},
	})
	s := startServers(t, queue("default", "yarn", c.settings())+queue("owner", "yarn", c.settings()+`queue = "owner"`))
	g := gate{t, t.TempDir()}
	g.submit(s.leader(t), "borrower", 0, "-count", "2", "-memory", "2048", "-retries", "0")
	g.await("starts", "borrower", 2)
	g.submit(s.leader(t), "owner", 0, "-queue", "owner", "-memory", "2048")
	waitForStatus(t, s.leader(t), "borrower", "YARN means to preempt")
	g.await("starts", "owner", 1)
	waitForStatus(t, s.leader(t), "borrower", "YARN preempted the container")

	g.open("owner")
	g.open("borrower")
	s.await(t, "borrower", "complete", 2)
	require.Equal(t, map[string]int{"lost": 1, "complete": 2}, allocations(t, s.leader(t), "borrower"))
	require.Equal(t, 3, g.count("starts", "borrower"))
	require.Equal(t, 2, g.count("ends", "borrower"), "the victim should have been killed")
}
