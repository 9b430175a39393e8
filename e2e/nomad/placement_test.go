//go:build e2e

package nomad

import (
	"fmt"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// TestPlacement has a real usher in front of two nodes. The one that it tries first is crowded.
func TestPlacement(t *testing.T) {
	t.Parallel()
	shards := func(indexes ...int) (blocks string) {
		for _, i := range indexes {
			blocks += fmt.Sprintf("host_volume \"shard[%d]\" { path = %q }\n", i, t.TempDir())
		}
		return blocks
	}
	agent := nomadagent.Start(t, "client {\nnode_max_allocs = 1\n"+shards(0)+"}")
	usher := startServer(t, agent, `allow = ["host_path"]`)
	notes := newNotes(t)
	register(t, usher.client, notes.job("crowd", "", 20, until("leave")))
	notes.await(t, "starts", 1)
	agent.Join("name = \"second\"\nclient {\n" + shards(1, 2, 3) + "}")
	testbinary.Wait(t, "the second node", func() bool {
		nodes, _, err := usher.client.Nodes().List(nil)
		return err == nil && len(nodes) == 2
	})

	t.Run("NodeThatRefusesIsAvoided", func(t *testing.T) {
		register(t, usher.client, notes.job("refused", "", 20, "true"))
		testbinary.Wait(t, "the job to start elsewhere", func() bool { return len(notes.lines("starts")) == 2 })
		require.Zero(t, usher.exitCode("refused"))
		require.Contains(t, usher.MustRun("job", "status", "refused"), "max allocation exceeded")

		register(t, usher.client, notes.job("next", "", 20, "true"))
		require.Zero(t, usher.exitCode("next"))
		tries, _, err := usher.client.Jobs().Allocations("next", true, nil)
		require.NoError(t, err)
		require.Len(t, tries, 1, "other jobs try that node last")
	})
	notes.write(t, "leave")
	require.Zero(t, usher.exitCode("crowd"))

	t.Run("EachIndexGetsItsOwnVolumeAndService", func(t *testing.T) {
		job := notes.job("sharded", "", 20, until("seen"))
		group := job.TaskGroups[0]
		// The first node's limit counts the allocations that have ended, until they are collected.
		require.NoError(t, agent.Client.System().GarbageCollect())
		group.Count = new(4)
		group.Volumes = map[string]*nomad.VolumeRequest{"data": {Name: "data", Type: "host", Source: "shard", PerAlloc: true}}
		group.Services = []*nomad.Service{{Name: "shards", Provider: "nomad", Tags: []string{"${NOMAD_JOB_ID}-${NOMAD_ALLOC_INDEX}"}}}
		register(t, usher.client, job)

		var services []*nomad.ServiceRegistration
		testbinary.Wait(t, "four services", func() bool {
			services, _, _ = agent.Client.Services().Get("shards", nil)
			return len(services) == 4
		})
		var got []string
		for _, service := range services {
			allocation, _, err := agent.Client.Allocations().Info(service.AllocID, nil)
			require.NoError(t, err)
			got = append(got, strings.Join([]string{service.Tags[0], allocation.Job.TaskGroups[0].Volumes["data"].Source, allocation.NodeName}, " "))
		}
		require.ElementsMatch(t, []string{
			"sharded-0 shard[0] loopback", "sharded-1 shard[1] second", "sharded-2 shard[2] second", "sharded-3 shard[3] second",
		}, got)
		notes.write(t, "seen")
		require.Zero(t, usher.exitCode("sharded"))
	})

	t.Run("SizeIsNomads", func(t *testing.T) {
		job := notes.job("secretive", "", 20, "true")
		job.TaskGroups[0].Tasks[0].Resources.SecretsMB = new(8)
		register(t, usher.client, job)
		require.Zero(t, usher.exitCode("secretive"))
		ours, _, err := usher.client.Jobs().Allocations("secretive", true, nil)
		require.NoError(t, err)
		allocation, _, err := usher.client.Allocations().Info(ours[0].ID, nil)
		require.NoError(t, err)
		theirs, _, err := agent.Client.Allocations().List(&nomad.QueryOptions{
			Params: map[string]string{"resources": "true"}, Filter: fmt.Sprintf("JobID contains %q", allocation.ID),
		})
		require.NoError(t, err)
		require.EqualValues(t, theirs[0].AllocatedResources.Tasks["main"].Memory.MemoryMB, allocation.AllocatedResources.Tasks["main"].Memory.MemoryMB)
	})

	t.Run("FailureAndLogsReachTheAPI", func(t *testing.T) {
		job := notes.job("broken", "", 20, "echo last words >&2; exit 7")
		job.TaskGroups[0].RestartPolicy = &nomad.RestartPolicy{Attempts: new(0), Mode: new("fail")}
		job.TaskGroups[0].ReschedulePolicy = &nomad.ReschedulePolicy{Attempts: new(0)}
		register(t, usher.client, job)
		require.Equal(t, 7, usher.exitCode("broken"))
		require.Contains(t, usher.MustRun("job", "status", "-json", "broken"), "exited with code 7")
		logs := usher.Run("job", "logs", "-stderr", "broken")
		require.Equal(t, "last words\n", logs.Stdout+logs.Stderr)
	})
}
