package sim

import (
	"container/heap"
	"slices"
	"time"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// Faults says what goes wrong, and how often. Its zero value is a sound cluster.
type Faults struct {
	// GrantDelay is the longest that the scheduler dawdles before a pass.
	GrantDelay time.Duration
	// SlowLaunches is the share of launches that take LaunchDelay.
	SlowLaunches float64
	LaunchDelay  time.Duration
	// FailedLaunches is the share of launches that the node refuses.
	FailedLaunches float64
	// LostReplies is the share of calls that get no answer. Most take effect all the same.
	LostReplies float64

	// These are the mean times between such events.
	NodeLossEvery   time.Duration
	RestartEvery    time.Duration
	PreemptionEvery time.Duration
}

// How long the troubles last. They are far shorter than YARN's, to be worth watching.
const (
	nodeExpiry  = 3 * time.Second
	nodeRepair  = 5 * time.Second
	restartTime = 3 * time.Second
	rejoinTime  = 2 * time.Second
)

// SetFaults changes what goes wrong from now on.
func (c *Cluster) SetFaults(faults Faults) {
	c.Config.Faults = faults
	c.Agenda = slices.DeleteFunc(c.Agenda, func(e event) bool { return e.Kind >= nodeFails })
	heap.Init(&c.Agenda)
	for _, kind := range []eventKind{nodeFails, managerFails, preemption} {
		c.planFault(kind)
	}
}

func (c *Cluster) planFault(kind eventKind) {
	faults := c.Config.Faults
	every := map[eventKind]time.Duration{nodeFails: faults.NodeLossEvery, managerFails: faults.RestartEvery, preemption: faults.PreemptionEvery}
	if mean := every[kind]; mean > 0 {
		c.plan(1+c.Dice.upTo(2*mean), kind, 0)
	}
}

func (c *Cluster) strike(kind eventKind) {
	node := c.Dice.below(len(c.Nodes))
	switch kind {
	case nodeFails:
		c.FailNode(node)
	case managerFails:
		c.restartManager()
	case preemption:
		c.preempt(node)
	}
	c.planFault(kind)
}

// FailNode kills a node and its tasks. The ResourceManager takes a while to notice.
func (c *Cluster) FailNode(i int) {
	if c.Nodes[i].Down {
		return
	}
	c.Nodes[i].Down = true
	for _, container := range c.containersOn(i) {
		container.Process, container.Faulted = Vanished, container.Faulted || container.Held
	}
	c.plan(nodeExpiry, nodeExpires, int64(i))
	c.plan(nodeExpiry+1+c.Dice.upTo(nodeRepair), nodeReturns, int64(i))
}

func (c *Cluster) expireNode(i int) {
	if !c.Nodes[i].Known {
		return
	}
	for _, container := range c.containersOn(i) {
		if container.Held {
			c.complete(container, protocol.ExitAborted, "Container released on a *lost* node")
		}
	}
	c.Nodes[i].Known = false
	c.countNode(i, -1)
}

// restartManager kills the ResourceManager. It comes back knowing only the
// applications, and learns of their containers as the nodes register again.
func (c *Cluster) restartManager() {
	if c.Down {
		return
	}
	c.Down = true
	for _, container := range c.allContainers() {
		container.Faulted = container.Faulted || container.Held && container.Process == Unstarted
		c.free(container)
	}
	for _, a := range c.Applications {
		a.reset(c.Now)
	}
	for i := range c.Nodes {
		c.Nodes[i].Known = false
	}
	c.KnownNodes, c.FreeMB, c.FreeVcores, c.FreeGPUs = 0, 0, 0, 0
	c.plan(c.Dice.upTo(restartTime), managerReturns, 0)
}

func (c *Cluster) startManager() {
	c.Down = false
	c.Epoch++
	for _, a := range c.Applications {
		a.LastHeard = c.Now
	}
	for i := range c.Nodes {
		c.plan(c.Dice.upTo(rejoinTime), nodeRejoins, int64(i))
	}
}

func (c *Cluster) preempt(node int) {
	for _, container := range slices.Backward(c.containersOn(node)) {
		if container.Held {
			container.Faulted = true
			c.complete(container, protocol.ExitPreempted, "Container preempted by scheduler")
			return
		}
	}
}
