package appmaster

import (
	"fmt"
	"math"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// size is an amount of what YARN allocates.
type size struct {
	memoryMB, vcores int64
}

func sizeOf(r *protocol.Resource) size {
	return size{max(r.GetMemoryMb(), 0), int64(max(r.GetVcores(), 0))}
}

func (s size) resource() *protocol.Resource {
	return &protocol.Resource{MemoryMb: s.memoryMB, Vcores: int32(s.vcores)}
}

func (s size) plus(o size) size    { return size{s.memoryMB + o.memoryMB, s.vcores + o.vcores} }
func (s size) minus(o size) size   { return size{s.memoryMB - o.memoryMB, s.vcores - o.vcores} }
func (s size) atMost(o size) size  { return size{min(s.memoryMB, o.memoryMB), min(s.vcores, o.vcores)} }
func (s size) atLeast(o size) size { return size{max(s.memoryMB, o.memoryMB), max(s.vcores, o.vcores)} }
func (s size) within(o size) bool  { return s.atMost(o) == s }
func (s size) String() string      { return fmt.Sprintf("%d MB and %d vcores", s.memoryMB, s.vcores) }

// sizeFor rounds as YARN will, so that tasks of nearly one size share an ask.
func (c Config) sizeFor(r *allocator.Resources) size {
	steps := func(amount, step int64) int64 { return (min(max(amount, 1), math.MaxInt32) + step - 1) / step }
	return size{steps(max(r.GetMemoryMb(), c.MinimumMB), c.StepMB) * c.StepMB, steps(r.GetCpuMhz(), c.MHzPerVcore)}
}

func (c Config) resources(s size) *allocator.Resources {
	return &allocator.Resources{CpuMhz: s.vcores * c.MHzPerVcore, MemoryMb: s.memoryMB}
}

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
	m.outbox.capacity = &allocator.Capacity{
		Nodes: []*allocator.Node{{
			Id:        "yarn",
			Name:      "YARN queue " + m.config.Queue,
			Total:     m.config.resources(o.total),
			Available: m.config.resources(o.available),
			Largest:   m.config.resources(o.largest),
		}},
		Minimum: m.config.resources(rounding.plus(size{memoryMB: m.config.MinimumMB})),
		Step:    m.config.resources(rounding.plus(size{memoryMB: m.config.StepMB})),
	}
}

func (m *Master) setOutage(reason string) {
	if reason = oneLine(reason); reason != m.outage || !m.outageShown {
		m.outage, m.outageShown, m.outbox.outage = reason, true, &reason
	}
}
