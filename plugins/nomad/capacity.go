package nomad

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
)

// use is the room that one Nomad allocation takes.
type use struct {
	job         jobRef
	cpu, memory int64
	// cores are whole ones, beyond cpu.
	cores   int64
	devices []instance
}

func (u *use) add(task *api.AllocatedTaskResources) {
	u.memory += task.Memory.MemoryMB
	if cores := len(task.Cpu.ReservedCores); cores > 0 {
		u.cores += int64(cores)
	} else {
		u.cpu += task.Cpu.CpuShares
	}
	for _, held := range task.Devices {
		if held != nil {
			for _, id := range held.DeviceIDs {
				u.devices = append(u.devices, instance{deviceName(held.Vendor, held.Type, held.Name), id})
			}
		}
	}
}

// byAlloc holds values by a key, and then by the ID of a Nomad allocation.
type byAlloc[K comparable, V any] map[K]map[string]V

func (m byAlloc[K, V]) put(key K, id string, value V) {
	if m[key] == nil {
		m[key] = map[string]V{}
	}
	m[key][id] = value
}

func (m byAlloc[K, V]) remove(key K, id string) {
	if delete(m[key], id); len(m[key]) == 0 {
		delete(m, key)
	}
}

// capacity follows the nodes of one pool, and what is used on each.
type capacity struct {
	pool string
	// ours returns the allocation that usher counts a job as, if any.
	ours func(jobRef) *allocator.Allocation

	nodes    map[string]*allocator.Node   // Those that take work.
	volumes  map[string][]string          // The names of each one's host volumes.
	healthy  map[string]map[instance]bool // Each one's devices that work.
	uses     byAlloc[string, use]         // By node.
	places   byAlloc[jobRef, string]      // The node of each use, by job.
	dirty    map[string]bool
	reported map[string]*allocator.Node
}

func newCapacity(pool string, ours func(jobRef) *allocator.Allocation) *capacity {
	return &capacity{
		pool: pool, ours: ours, nodes: map[string]*allocator.Node{}, volumes: map[string][]string{}, healthy: map[string]map[instance]bool{},
		uses: byAlloc[string, use]{}, places: byAlloc[jobRef, string]{}, dirty: map[string]bool{}, reported: map[string]*allocator.Node{},
	}
}

// reset replaces all that is known.
func (c *capacity) reset(nodes []*api.Node, allocs []*alloc) {
	for id := range c.nodes {
		c.removeNode(id)
	}
	clear(c.uses)
	clear(c.places)
	for _, node := range nodes {
		c.setNode(node)
	}
	for _, alloc := range allocs {
		c.setAlloc(alloc)
	}
}

func inPool(pool, nodes string) bool { return pool == api.NodePoolAll || pool == nodes }

func (c *capacity) setNode(node *api.Node) {
	if !inPool(c.pool, node.NodePool) || node.Status != api.NodeStatusReady || node.DrainStrategy != nil ||
		node.SchedulingEligibility != api.NodeSchedulingEligible || node.NodeResources == nil {
		c.removeNode(node.ID)
		return
	}
	attributes := map[string]string{
		"node.unique.id": node.ID, "node.unique.name": node.Name, "node.datacenter": node.Datacenter,
		"node.class": node.NodeClass, "node.pool": node.NodePool,
	}
	for key, value := range node.Attributes {
		attributes["attr."+key] = value
	}
	// Nomad keeps the attribute of a driver that it has found, even while that does not work.
	for name, driver := range node.Drivers {
		if driver == nil || !driver.Detected || !driver.Healthy {
			delete(attributes, "attr.driver."+name)
		}
	}
	for key, value := range node.Meta {
		attributes["meta."+key] = value
	}
	reserved := cmp.Or(node.ReservedResources, new(api.NodeReservedResources))
	offered := &allocator.Node{
		Id: node.ID, Name: node.Name, Datacenter: node.Datacenter, Class: node.NodeClass, Attributes: attributes,
		Total: &allocator.Resources{
			CpuMhz:   max(node.NodeResources.Cpu.CpuShares-int64(reserved.Cpu.CpuShares), 0),
			MemoryMb: max(node.NodeResources.Memory.MemoryMB-int64(reserved.Memory.MemoryMB), 0),
		},
	}
	offered.CoreMhz = coreMHz(node, offered.Total.CpuMhz)
	offered.Devices, c.healthy[node.ID] = devicesOf(node)
	c.nodes[node.ID] = offered
	c.volumes[node.ID] = slices.Collect(maps.Keys(node.HostVolumes))
	c.dirty[node.ID] = true
}

func (c *capacity) removeNode(id string) {
	delete(c.nodes, id)
	delete(c.volumes, id)
	delete(c.healthy, id)
	c.dirty[id] = true
}

func (c *capacity) setAlloc(a *alloc) {
	if a.ended() || a.AllocatedResources == nil {
		c.removeAlloc(a.job(), a.ID, a.NodeID)
		return
	}
	// Nomad counts tasks that never run together only once. Adding them all errs
	// on the side of releasing less.
	used := use{job: a.job()}
	for _, task := range a.AllocatedResources.Tasks {
		if task != nil {
			used.add(task)
		}
	}
	c.uses.put(a.NodeID, a.ID, used)
	c.places.put(a.job(), a.ID, a.NodeID)
	c.dirty[a.NodeID] = true
}

func (c *capacity) removeAlloc(job jobRef, id, node string) {
	c.uses.remove(node, id)
	c.places.remove(job, id)
	c.dirty[node] = true
}

func (c *capacity) removeJob(job jobRef) {
	for id, node := range c.places[job] {
		c.removeAlloc(job, id, node)
	}
}

// deductOthers takes off a node whatever is used there that usher does not count itself.
func (c *capacity) deductOthers(node *allocator.Node) {
	room, taken := proto.CloneOf(node.Total), map[string]int64{}
	for _, used := range c.uses[node.Id] {
		granted := map[string]int64{}
		if ours := c.ours(used.job); ours.GetNodeId() == node.Id {
			for _, grant := range ours.Devices {
				granted[grant.Name] += grant.Count
			}
		} else {
			room.CpuMhz, room.MemoryMb = max(room.CpuMhz-used.cpu-used.cores*node.CoreMhz, 0), max(room.MemoryMb-used.memory, 0)
		}
		for _, held := range used.devices {
			if c.healthy[node.Id][held] {
				if granted[held.group]--; granted[held.group] < 0 {
					taken[held.group]++
				}
			}
		}
	}
	node.Available = room
	for _, device := range node.Devices {
		device.Taken = min(taken[device.Name], device.Count)
	}
}

// changes returns what differs from the last call, or nil. usher's own
// allocations change nothing, so most events cost no report.
func (c *capacity) changes() *allocator.Capacity {
	change := new(allocator.Capacity)
	for id := range c.dirty {
		node, last := c.nodes[id], c.reported[id]
		if node == nil {
			if last != nil {
				change.Removed = append(change.Removed, id)
				delete(c.reported, id)
			}
			continue
		}
		if c.deductOthers(node); !proto.Equal(node, last) {
			c.reported[id] = proto.CloneOf(node)
			change.Nodes = append(change.Nodes, c.reported[id])
		}
	}
	clear(c.dirty)
	if len(change.Nodes)+len(change.Removed) == 0 {
		return nil
	}
	return change
}

// runs reports whether a node has the group's host volumes, and its drivers in working order.
func (c *capacity) runs(node string, group *api.TaskGroup) bool {
	for _, volume := range group.Volumes {
		if volume != nil && volume.Type == "host" && !slices.Contains(c.volumes[node], volume.Source) {
			return false
		}
	}
	return !slices.ContainsFunc(group.Tasks, func(task *api.Task) bool {
		return c.nodes[node].GetAttributes()["attr.driver."+task.Driver] == ""
	})
}

// alternatives lists the other nodes that could run the group, in no order.
func (c *capacity) alternatives(node string, group *api.TaskGroup) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(c.nodes)), func(id string) bool { return id == node || !c.runs(id, group) })
}
