package appmaster

import (
	"cmp"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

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
	m.room, m.roomKnown = sizeOf(response.Headroom).plus(m.held), true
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

	// There is always room for one container. YARN reports no headroom to an
	// application that has yet to ask, nor on a full cluster, where only an
	// application that is asking gets its turn.
	o := offer{m.total, m.room.atLeast(m.largest()).atMost(m.total), m.largest(), m.countsCPU}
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
