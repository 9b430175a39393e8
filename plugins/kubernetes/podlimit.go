package kubernetes

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/plugins/allocator"
)

// usher's scheduler counts CPU, memory and devices, but no pods. So where small allocations run into a
// node's limit on pods, the node offers only as much more CPU as its free places would take of those.
// That keeps large allocations off it too, so it lasts only for a while.
const (
	// afterFull is how long for a node that has been at its limit.
	afterFull = 30 * time.Second
	// afterOverflow is how long for all nodes, once an allocation has been placed beyond a limit. Its like will come to the others next.
	afterOverflow = 10 * time.Second
)

// freePlaces counts the pods that are on their way as there.
func (m *machine) freePlaces() int64 {
	_, others := m.others()
	return max(0, m.node.Status.Allocatable.Pods().Value()-others-int64(len(m.ours)))
}

// admit counts an allocation as on its node, unless that is full and it has no pod yet.
func (c *capacity) admit(pod types.NamespacedName, allocation *allocator.Allocation, mayHavePod bool) bool {
	m := c.edit(allocation.NodeId)
	if mayHavePod || m.node == nil || m.freePlaces() > 0 {
		m.ours[pod] = allocation
		return true
	}
	if cpu := allocation.GetResources().GetCpuMhz(); cpu != c.overflow || time.Since(c.overflowed) >= afterOverflow {
		c.overflow = cpu
		for id := range c.machines {
			c.dirty[id] = true
		}
	}
	c.overflowed = time.Now()
	return false
}

func (c *capacity) release(pod types.NamespacedName, allocation *allocator.Allocation) {
	delete(c.edit(allocation.NodeId).ours, pod)
}

// cpuWithinPodLimit is the most that usher may hold on a node, its own allocations included.
func (c *capacity) cpuWithinPodLimit(m *machine, now time.Time) int64 {
	free := m.freePlaces()
	if free == 0 {
		m.wasFull = now
	}
	held, each := int64(0), int64(math.MaxInt32)
	for _, allocation := range m.ours {
		cpu := allocation.GetResources().GetCpuMhz()
		if held += cpu; now.Sub(m.wasFull) < afterFull {
			each = min(each, cpu)
		}
	}
	if now.Sub(c.overflowed) < afterOverflow {
		each = min(each, c.overflow)
	}
	return held + free*each
}

// recheckNarrowed lets offers widen again as time passes.
func (c *capacity) recheckNarrowed() {
	for id, m := range c.machines {
		if m.narrowed {
			c.dirty[id] = true
		}
	}
}
