package nomad

import (
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
)

func TestDevicesAreTakenUnlessUsherCountsThem(t *testing.T) {
	cards := &api.NodeDeviceResource{Vendor: "nvidia", Type: "gpu", Name: "T4"}
	for _, id := range []string{"a", "b", "c", "d", "sick"} {
		cards.Instances = append(cards.Instances, &api.NodeDevice{ID: id, Healthy: id != "sick"})
	}
	node := &api.Node{
		ID: "n", Status: "ready", SchedulingEligibility: "eligible", Attributes: map[string]string{"cpu.frequency": "2000", "cpu.reservablecores": "4"},
		NodeResources: &api.NodeResources{Cpu: api.NodeCpuResources{CpuShares: 40000}, Devices: []*api.NodeDeviceResource{cards}},
	}
	ours := map[string]*allocator.Allocation{
		"counted":   {NodeId: "n", Devices: []*allocator.DeviceGrant{{Name: "nvidia/gpu/T4", Count: 1}}},
		"uncounted": {NodeId: "n"},
	}
	c := newCapacity(api.NodePoolAll, func(job jobRef) *allocator.Allocation { return ours[job.id] })
	c.setNode(node)
	hold := func(job string, ids ...string) *allocator.Node {
		task := &api.AllocatedTaskResources{
			Cpu:     api.AllocatedCpuResources{CpuShares: 2000, ReservedCores: []uint16{0}},
			Devices: []*api.AllocatedDeviceResource{{Vendor: "nvidia", Type: "gpu", Name: "T4", DeviceIDs: ids}},
		}
		c.setAlloc(&alloc{ID: job, JobID: job, NodeID: "n", AllocatedResources: &api.AllocatedResources{Tasks: map[string]*api.AllocatedTaskResources{"t": task}}})
		c.changes()
		return c.reported["n"]
	}
	got := hold("counted", "a")
	require.Equal(t, []int64{4, 0, 10000}, []int64{got.Devices[0].Count, got.Devices[0].Taken, got.CoreMhz})
	got = hold("another's", "b", "sick")
	require.Equal(t, []int64{1, 30000}, []int64{got.Devices[0].Taken, got.Available.CpuMhz})
	require.EqualValues(t, 2, hold("uncounted", "c").Devices[0].Taken)
}

func TestDeviceBlocksAreNarrowedToTheirGrants(t *testing.T) {
	block := func(constraints ...*api.Constraint) *api.RequestedDevice {
		return &api.RequestedDevice{Name: "gpu", Constraints: constraints}
	}
	first, second, byID := block(), block(api.NewConstraint("${device.attr.memory}", ">", "1 GiB")), block(api.NewConstraint("${device.ids}", "set_contains", "a"))
	group := &api.TaskGroup{Tasks: []*api.Task{{Name: "none"}, {Name: "t", Resources: &api.Resources{Devices: []*api.RequestedDevice{first, second}}}}}
	require.False(t, narrowDevices(group, nil))
	grants := []*allocator.DeviceGrant{{Task: "t", Name: "a/gpu/1"}, {Task: "t", Name: "a/gpu/2"}}
	require.True(t, narrowDevices(group, grants))
	group.Tasks[0].Resources = &api.Resources{Devices: []*api.RequestedDevice{byID}}
	require.False(t, narrowDevices(group, append(grants, &allocator.DeviceGrant{Task: "none", Name: "a/gpu/1"})))
	require.Equal(t, []string{"a/gpu/1", "a/gpu/2", "a/gpu/1"}, []string{first.Name, second.Name, byID.Name})
}
