package appmaster

import (
	"cmp"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// sparePeriod is how long a cluster counts as not full once it has shown headroom.
const sparePeriod = 10 * time.Minute

// pool is what is known of the room on the cluster.
type pool struct {
	maximum   size
	countsCPU bool

	nodesKnown         bool
	total, largestNode size
	nodeCount          int32
	hosts              int

	roomKnown bool
	// room is the headroom plus what we held when it was measured.
	room size
	// spareUntil is, for each resource, until when the cluster counts as having some to spare.
	spareUntil struct{ memory, vcores, gpus time.Time }

	shown       offer
	outage      string
	outageShown bool
}

// offer is what usher is told of the pool.
type offer struct {
	total, available, largest size
	countsCPU                 bool
}

func (p *pool) largest() size {
	if p.largestNode == (size{}) {
		return p.maximum
	}
	return p.maximum.atMost(p.largestNode)
}

func (m *Master) observePool(response *protocol.AllocateResponse) {
	headroom, until := sizeOf(response.Headroom), m.now.Add(sparePeriod)
	m.room, m.roomKnown = headroom.plus(m.held), true
	// The least allocation is also what the CapacityScheduler shows a queue that is borrowing, however much is idle.
	if headroom.memoryMB > m.config.MinimumMB {
		m.spareUntil.memory = until
	}
	if headroom.vcores > 1 {
		m.spareUntil.vcores = until
	}
	if headroom.gpus > 0 {
		m.spareUntil.gpus = until
	}
	if len(response.UpdatedNodes) > 0 || response.NodeCount != m.nodeCount {
		m.nodeCount = response.NodeCount
		m.survey.sooner(m.now.Add(time.Second))
	}
	m.showPool()
}

func (m *Master) observeNodes(nodes []*protocol.NodeReport) {
	var total, largest size
	hosts := map[string]bool{}
	for _, node := range nodes {
		if node.State == protocol.NodeReport_STATE_RUNNING {
			total, largest = total.plus(sizeOf(node.Capacity)), largest.atLeast(sizeOf(node.Capacity))
			hosts[node.GetId().GetHost()] = true
		}
	}
	if m.nodesKnown && !largest.within(m.largestNode.atLeast(m.maximum)) {
		// YARN lowers its maximum to the largest node, and tells it only on registering.
		m.registered = false
	}
	m.total, m.largestNode, m.hosts, m.nodesKnown = total, largest, len(hosts), true
	if m.failures == 0 {
		m.showPool()
	}
}

// leastRoom is offered whatever the headroom. YARN reports none to an application that has yet to ask,
// nor on a full cluster, where only one that is asking gets its turn. Elsewhere the headroom is believed,
// or the queue would stand still while it kept room for a task that YARN will not grant.
func (m *Master) leastRoom() size {
	least := m.largest()
	if len(m.bound) == 0 {
		return least
	}
	if m.now.Before(m.spareUntil.memory) {
		least.memoryMB = 0
	}
	if m.now.Before(m.spareUntil.vcores) {
		least.vcores = 0
	}
	if m.now.Before(m.spareUntil.gpus) {
		least.gpus = 0
	}
	return least
}

// showPool reports the pool as one node, if anything about it has changed.
func (m *Master) showPool() {
	if !m.nodesKnown || !m.roomKnown || m.tooOld {
		return
	}
	if m.total == (size{}) {
		m.setOutage("the YARN cluster has no running NodeManager")
		return
	}
	m.setOutage("")

	o := offer{m.total, m.room.atLeast(m.leastRoom()).atMost(m.total), m.largest(), m.countsCPU}
	rounding := size{}
	if o.countsCPU {
		rounding.vcores = 1
	} else {
		o.available.vcores = o.total.vcores // The headroom's vcores mean nothing.
	}
	if o == m.shown {
		return
	}
	m.shown = o
	node := &allocator.Node{
		Id:        "yarn",
		Name:      "YARN queue " + m.config.Queue,
		Total:     m.config.resources(o.total),
		Available: m.config.resources(o.available),
		Largest:   m.config.resources(o.largest),
		CoreMhz:   cmp.Or(m.config.CoreMHz, m.config.MHzPerVcore),
	}
	// A scheduler that counts only memory would give one card to any number of containers.
	if o.countsCPU && o.total.gpus > 0 {
		node.Devices = []*allocator.Device{{Name: gpuName, Count: o.total.gpus, Taken: o.total.gpus - o.available.gpus}}
		node.Largest.Devices = map[string]int64{gpuType: o.largest.gpus}
	}
	m.outbox.capacity = &allocator.Capacity{
		Nodes:   []*allocator.Node{node},
		Minimum: m.config.resources(rounding.plus(size{memoryMB: m.config.MinimumMB})),
		Step:    m.config.resources(rounding.plus(size{memoryMB: m.config.StepMB})),
	}
}

func (m *Master) setOutage(reason string) {
	if reason = oneLine(reason); reason != m.outage || !m.outageShown {
		m.outage, m.outageShown, m.outbox.outage = reason, true, &reason
	}
}
