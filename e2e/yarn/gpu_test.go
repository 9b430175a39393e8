//go:build e2e

package yarn_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/yarn/hadoop"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
)

// TestGPUs has a cluster of its own, since GPUs need a scheduler that counts more than memory.
// Its node only declares them: Hadoop's plugin that hands out cards needs real ones.
func TestGPUs(t *testing.T) {
	needHadoop(t)
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	started, err := hadoop.Start(ctx, hadoop.Options{Dir: testbinary.TempDir(t), Nodes: 1, NodeMemoryMB: 4096, NodeGPUs: 4})
	require.NoError(t, err)
	t.Cleanup(started.Stop)
	c := cluster{Cluster: started}
	rig := c.lead(t)
	pool := rig.Nodes()[0]
	require.Len(t, pool.Devices, 1)
	require.Equal(t, []int64{4, 3}, []int64{pool.Devices[0].Count, pool.Largest.Devices["gpu"]})

	place := func(cores int, gpus uint64) *allocator.Allocation {
		task := shell("exec sleep 600")
		task.Resources = &nomad.Resources{Cores: &cores, MemoryMB: new(128)}
		if gpus > 0 {
			task.Resources.Devices = []*nomad.RequestedDevice{{Name: "gpu", Count: &gpus}}
		}
		return rig.Place(task)
	}
	expect := func(allocation *allocator.Allocation, vcores, gpus int) {
		t.Helper()
		details := rig.Await(allocation.Id, running).Details
		size := fmt.Sprintf("<memory:128, vCores:%d, yarn.io/gpu: %d>", vcores, gpus)
		if gpus == 0 {
			size = fmt.Sprintf("<memory:128, vCores:%d>", vcores)
		}
		log, err := c.Log()
		require.NoError(t, err)
		require.Regexp(t, details["container"]+".*"+size, log)
	}
	one, two, none, tooMany := place(1, 1), place(1, 2), place(2, 0), place(1, 4)
	rig.Start(one, two, none, tooMany)
	expect(one, 1, 1)
	expect(two, 1, 2)
	expect(none, 2, 0)
	require.Contains(t, rig.Await(tooMany.Id, withdrawn).Message, "and 3 GPUs")
	testbinary.Wait(t, "the headroom to show the last card", func() bool { return rig.Nodes()[0].Devices[0].Taken == 0 })

	// The next leader has to ask again for this one, which waits for cards.
	all := place(1, 3)
	rig.Start(all)
	rig.Stop(none.Id)
	rig.Outcome(none.Id)
	rig.Lead()
	rig.Stop(one.Id, two.Id)
	expect(all, 1, 3)
	testbinary.Wait(t, "four containers, and none beyond them", func() bool {
		allocated, err := c.Metric(t.Context(), "QueueMetrics,q0=root", "AggregateContainersAllocated")
		require.NoError(t, err)
		require.LessOrEqual(t, allocated, 4)
		return allocated == 4
	})
}
