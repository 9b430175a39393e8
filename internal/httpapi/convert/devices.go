package convert

import (
	"cmp"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// This file has cores and devices in Nomad's shapes.

// nodeDevices leaves the IDs empty where the engine has not told them.
func nodeDevices(n *scheduler.Node) (groups []*nomad.NodeDeviceResource) {
	for _, d := range n.Devices {
		group := &nomad.NodeDeviceResource{Attributes: map[string]*nomad.Attribute{}}
		group.Vendor, group.Type, group.Name = resource.SplitDevice(d.Name)
		for i := range int(n.Total.Amount(d.Name)) {
			instance := &nomad.NodeDevice{Healthy: true}
			if i < len(d.IDs) {
				instance.ID = d.IDs[i]
			}
			group.Instances = append(group.Instances, instance)
		}
		for name, text := range d.Attributes {
			group.Attributes[name] = &nomad.Attribute{StringVal: &text}
		}
		if bytes := d.Memory(); bytes > 0 {
			group.Attributes["memory"] = &nomad.Attribute{IntVal: new(bytes >> 20), Unit: "MiB"}
		}
		groups = append(groups, group)
	}
	return groups
}

func taskDevices(row *state.Allocation, task string) (devices []*nomad.AllocatedDeviceResource) {
	for _, grant := range row.Devices {
		if grant.Task == task {
			device := &nomad.AllocatedDeviceResource{DeviceIDs: grant.Ids}
			device.Vendor, device.Type, device.Name = resource.SplitDevice(grant.Name)
			devices = append(devices, device)
		}
	}
	return devices
}

// taskResources gives a task's whole cores in MHz too, as Nomad does.
func taskResources(row *state.Allocation, asked nomad.Resources) *nomad.Resources {
	if asked.Cores != nil && *asked.Cores > 0 {
		asked.CPU = new(*asked.Cores * int(cmp.Or(row.CoreMhz, resource.UsualCoreMHz)))
	}
	return &asked
}

// DeviceStats names each task's devices, since Nomad's CLI prints them from nowhere else. It holds no measurement.
func DeviceStats(row *state.Allocation) map[string]*nomad.TaskResourceUsage {
	tasks := map[string]*nomad.TaskResourceUsage{}
	for _, grant := range row.Devices {
		if len(grant.Ids) == 0 {
			continue
		}
		group := &nomad.DeviceGroupStats{InstanceStats: map[string]*nomad.DeviceStats{}}
		group.Vendor, group.Type, group.Name = resource.SplitDevice(grant.Name)
		for _, id := range grant.Ids {
			group.InstanceStats[id] = &nomad.DeviceStats{Summary: &nomad.StatValue{StringVal: new("held")}}
		}
		if tasks[grant.Task] == nil {
			tasks[grant.Task] = &nomad.TaskResourceUsage{ResourceUsage: &nomad.ResourceUsage{}}
		}
		usage := tasks[grant.Task].ResourceUsage
		usage.DeviceStats = append(usage.DeviceStats, group)
	}
	return tasks
}
