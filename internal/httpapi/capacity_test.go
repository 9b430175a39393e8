package httpapi_test

import (
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func withGPUs(j *nomad.Job, count uint64) *nomad.Job {
	asked := j.TaskGroups[0].Tasks[0].Resources
	asked.CPU, asked.Cores, asked.Devices = nil, new(1), []*nomad.RequestedDevice{{Name: "gpu", Count: &count}}
	return j
}

func TestCardsAndLicencesAreShownToThoseWhoMaySeeTheJob(t *testing.T) {
	s := startSecured(t, `queue "default" {
  tenant_by = "meta.team"
  allocator "local" {
    cpu    = 64000
    memory = 1000
    device "nvidia/gpu/A100" {
      ids    = ["GPU-a", "GPU-b", "GPU-c"]
      memory = 40960
    }
  }
  resource "matlab" { count = 3 }
}`)
	ctx, model := t.Context(), "nvidia/gpu/A100"
	s.submit(withGPUs(job("train", forever, "team", "a", "usher_resources", "matlab=2"), 2))
	s.awaitRunning("train")
	s.submit(withGPUs(job("next", forever, "team", "a", "usher_resources", "matlab=1"), 3))

	overview := must(s.usher.Overview(ctx, ""))
	used := overview.Capacity.Used
	assert.Equal(t, api.Resources{CPU: used.CPU, MemoryMB: 50, Cores: 1, GPUs: 2}, used)
	assert.InDelta(t, 64000/float64(used.CPU), overview.Capacity.Total.Cores, 1e-5)
	assert.Equal(t, []api.Pool{{Name: "matlab", Total: 3, Used: 2, Reserved: 1}}, overview.Pools)
	require.Len(t, overview.Reservations, 1)
	assert.Equal(t, []any{int64(3), map[string]int64{"matlab": 1}}, []any{overview.Reservations[0].GPUs, overview.Reservations[0].Pooled})

	node := must(s.usher.QueueNodes(ctx, api.ListOptions{})).Entries[0]
	assert.Equal(t, []api.Device{{Name: model, MemoryMB: 40960, IDs: []string{"GPU-a", "GPU-b", "GPU-c"}, Total: 3, Available: 3, Used: 2, Reserved: 3}}, node.Devices)
	assert.Equal(t, []api.NodeJob{{ID: "train", Namespace: "default", Allocations: 1}}, node.Jobs)
	cards, licences := []api.DeviceGrant{{Name: model, Count: 2, IDs: []string{"GPU-a", "GPU-b"}}}, map[string]int64{"matlab": 2}
	live := must(s.usher.QueueAllocations(ctx, api.ListOptions{Node: node.ID})).Entries[0]
	assert.Equal(t, []any{used, cards, licences}, []any{live.Resources, live.Devices, live.Pooled})
	assert.Equal(t, cards, must(s.usher.Run(ctx, "train")).Allocations[0].Devices)
	assert.Equal(t, &api.Holding{Allocations: 1, Resources: used, Devices: cards, Pooled: licences}, must(s.usher.Explain(ctx, "train")).Holding)

	task := s.allocationOf("train").AllocatedResources.Tasks["task"]
	assert.Equal(t, used.CPU, task.Cpu.CpuShares)
	assert.Equal(t, []*nomad.AllocatedDeviceResource{{Vendor: "nvidia", Type: "gpu", Name: "A100", DeviceIDs: cards[0].IDs}}, task.Devices)
	assert.Len(t, read(s.nomad.Nodes().Info(node.ID, nil)).NodeResources.Devices[0].Instances, 3)

	token := s.grant(api.Grant{Role: "read", Tenant: "b"})
	other := s.as(token)
	seen := must(other.usher.QueueNodes(ctx, api.ListOptions{})).Entries[0]
	assert.Equal(t, []any{used, 1, 0}, []any{seen.Used, seen.Allocations, len(seen.Jobs)})
	assert.Empty(t, must(other.usher.QueueAllocations(ctx, api.ListOptions{Node: node.ID})).Entries)
	assert.Equal(t, 403, other.call("GET", "/v1/client/allocation/"+live.ID+"/stats", "", "X-Nomad-Token", token.SecretID).status)

	s.stop("train")
	s.wait("train")
	record := must(s.usher.Run(ctx, "train")).Record
	assert.Equal(t, []any{1.0, int64(2), licences}, []any{record.Cores, record.GPUs, record.Named})
}
