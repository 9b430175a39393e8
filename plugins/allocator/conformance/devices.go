package conformance

import (
	"cmp"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
)

// measure gives an allocation its size, and a grant for each device block from the node's
// first group of that name. It heeds no constraint, and needs r.mu.
func (r *Rig) measure(allocation *allocator.Allocation, tasks []*nomad.Task, node *allocator.Node) {
	size := new(allocator.Resources)
	allocation.Resources = size
	for _, task := range tasks {
		size.CpuMhz += cmp.Or(int64(*task.Resources.Cores)*cmp.Or(node.GetCoreMhz(), 1000), int64(*task.Resources.CPU))
		size.MemoryMb += int64(*task.Resources.MemoryMB)
		for _, block := range task.Resources.Devices {
			at := slices.IndexFunc(node.GetDevices(), func(d *allocator.Device) bool {
				return typeOf(d.Name) == block.Name || strings.HasPrefix(d.Name+"/", block.Name+"/")
			})
			if at < 0 {
				continue
			}
			device := node.Devices[at]
			free := slices.DeleteFunc(slices.Clone(device.Ids), r.granted)
			grant := &allocator.DeviceGrant{Task: task.Name, Name: device.Name, Count: int64(*block.Count), Ids: free[:min(len(free), int(*block.Count))]}
			allocation.Devices = append(allocation.Devices, grant)
			if size.Devices == nil {
				size.Devices = map[string]int64{}
			}
			size.Devices[typeOf(device.Name)] += grant.Count
		}
	}
}

func (r *Rig) granted(id string) bool {
	for _, live := range r.live {
		if !live.Status.GetState().Final() &&
			slices.ContainsFunc(live.Allocation.Devices, func(g *allocator.DeviceGrant) bool { return slices.Contains(g.Ids, id) }) {
			return true
		}
	}
	return false
}

// typeOf is empty unless the name is VENDOR/TYPE or VENDOR/TYPE/MODEL.
func typeOf(name string) string {
	if parts := strings.SplitN(name, "/", 3); len(parts) > 1 && !slices.Contains(parts, "") {
		return parts[1]
	}
	return ""
}

func (r *Rig) checkDevices(node *allocator.Node) {
	names := map[string]bool{}
	for _, d := range node.Devices {
		switch {
		case !r.leader.capabilities.ReportsDevices:
			r.t.Errorf("a node has devices, but the capabilities lack reports_devices")
		case typeOf(d.Name) == "" || names[d.Name]:
			r.t.Errorf("a device needs a name of its own, as VENDOR/TYPE or VENDOR/TYPE/MODEL: %v", d)
		case d.Taken < 0 || d.Taken > d.Count:
			r.t.Errorf("no more of a device can be taken than there are: %v", d)
		case len(d.Ids) > 0 && (d.Taken > 0 || int64(len(slices.Compact(slices.Sorted(slices.Values(d.Ids))))) != d.Count):
			r.t.Errorf("a device that lists IDs needs one for each of its count, and none taken: %v", d)
		}
		names[d.Name] = true
	}
}

// usher subtracts its own allocations' devices, so an allocator that does so too strands them.
func devices(r *Rig) {
	r.Lead()
	r.settle()
	free := func(name string) int64 {
		for _, d := range r.Nodes()[0].Devices {
			if d.Name == name {
				return d.Count - d.Taken
			}
		}
		return 0
	}
	offered := r.Nodes()[0].Devices
	at := slices.IndexFunc(offered, func(d *allocator.Device) bool { return d.Count > d.Taken })
	if at < 0 {
		r.t.Skip("the engine's first node offers no device")
	}
	name := offered[at].Name
	before := free(name)
	run := func(behavior Behavior) *allocator.Allocation {
		task := r.task(behavior)
		task.Resources = &nomad.Resources{CPU: new(20), MemoryMB: new(32), Devices: []*nomad.RequestedDevice{{Name: name}}}
		allocation := r.Place(task)
		r.Start(allocation)
		return allocation
	}
	holder := run(endless)
	r.awaitStart(holder)
	r.Lead()
	r.settle()
	r.eventually("usher's own device to be offered still", func() bool { return free(name) >= before })
	r.Stop(holder.Id)
	r.Await(holder.Id, stopped)
	r.Await(run(brief).Id, succeeded)
	r.expectStarts(holder, 1)
}
