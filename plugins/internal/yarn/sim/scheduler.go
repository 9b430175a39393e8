package sim

import (
	"math"
	"slices"
	"time"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	released = "Container released by application"
	// killDelay is how long a node takes to hear that it must kill a container.
	killDelay = 200 * time.Millisecond
)

// Process is how far a container's task has come on its node.
type Process int

// The states of a process.
const (
	Unstarted Process = iota
	Running
	Exited
	// Vanished is a container of a node that has failed.
	Vanished
)

// Container is a grant, as the ResourceManager and its node see it.
type Container struct {
	ID          int64
	Application int32
	Node        int
	RequestID   int64
	MB          int64
	Vcores      int32
	GPUs        int64 `json:",omitempty"`
	GrantedAt   time.Time

	// Held is whether the ResourceManager counts it as allocated.
	Held bool
	// Expires is when its token does. It is set when the grant is pulled.
	Expires time.Time
	// Faulted is whether an injected fault took it away.
	Faulted bool

	Process Process
	// Task names what was started in it, if anything was.
	Task        string
	Exit        int32
	Diagnostics string
	// Shutdown is how long its handler of SIGTERM takes, if it has one.
	Shutdown  time.Duration `json:",omitempty"`
	Signalled bool          `json:",omitempty"`
}

func (c *Container) exitedByItself() bool { return c.Process == Exited && c.Exit >= 0 && !c.Signalled }

// wake plans a pass of the scheduler, if anything is wanted.
func (c *Cluster) wake() {
	if !c.PassDue && !c.Config.Scripted && c.Wanted() > 0 {
		c.PassDue = true
		c.plan(c.Config.GrantInterval+c.Dice.upTo(c.Config.Faults.GrantDelay), schedulerPass, 0)
	}
}

// Wanted is the number of containers asked for and not yet granted.
func (c *Cluster) Wanted() (n int) {
	for _, a := range c.Applications {
		for _, ask := range a.Asks {
			n += int(ask.Count)
		}
	}
	return n
}

func (c *Cluster) pass() {
	c.PassDue = false
	limit := c.Config.GrantsPerPass
	switch {
	case limit > 0:
	case c.Config.Faults.GrantDelay > 0:
		limit = 1 + c.Dice.below(c.Wanted()+1)
	default:
		limit = math.MaxInt
	}
	if c.Grant(limit) == limit {
		c.wake()
	}
}

// GrantInNextCall has the next heartbeat grant up to n containers after storing
// its asks, which an asynchronous scheduler might do.
func (c *Cluster) GrantInNextCall(n int) { c.grantsInCall = n }

// Grant places up to limit containers, oldest ask first, and says how many.
func (c *Cluster) Grant(limit int) (granted int) {
	for _, a := range c.Applications {
		for _, ask := range a.Asks {
			a.Considered = a.Considered || limit > 0
			for granted < limit && ask.Count > 0 && c.place(a, ask) {
				granted++
			}
		}
		a.dropFilledAsks()
	}
	return granted
}

// place takes the nodes in turn, as their heartbeats would come.
func (c *Cluster) place(a *application, ask *ask) bool {
	for range c.Nodes {
		c.Cursor = (c.Cursor + 1) % len(c.Nodes)
		n := &c.Nodes[c.Cursor]
		if !n.Known || n.UsedMB+ask.MB > c.Config.NodeMB-c.Config.OthersMB ||
			c.Config.CountsCPU && (n.UsedVcores+ask.Vcores > c.Config.NodeVcores || n.UsedGPUs+ask.GPUs > c.Config.NodeGPUs) {
			continue
		}
		if len(a.Blacklist) > 0 && slices.Contains(a.Blacklist, nodeID(c.Cursor).Host) {
			continue
		}
		c.LastContainer++
		container := &Container{
			ID:          c.Epoch<<protocol.EpochShift | c.LastContainer,
			Application: a.ID,
			Node:        c.Cursor,
			RequestID:   ask.RequestID,
			MB:          ask.MB,
			Vcores:      ask.Vcores,
			GPUs:        ask.GPUs,
			GrantedAt:   c.Now,
		}
		if n.Down {
			container.Process, container.Faulted = Vanished, true
		}
		ask.Count--
		c.Containers[container.ID] = container
		n.Containers = append(n.Containers, container.ID)
		a.Unpulled = append(a.Unpulled, container.ID)
		c.hold(container)
		c.planSweep()
		if c.OnGrant != nil {
			c.OnGrant(container)
		}
		return true
	}
	return false
}

func (c *Cluster) hold(container *Container) {
	container.Held = true
	c.charge(container.Node, container.MB, container.Vcores, container.GPUs)
}

func (c *Cluster) free(container *Container) {
	if container.Held {
		container.Held = false
		c.charge(container.Node, -container.MB, -container.Vcores, -container.GPUs)
	}
}

func (c *Cluster) charge(node int, mb int64, vcores int32, gpus int64) {
	c.Nodes[node].UsedMB += mb
	c.Nodes[node].UsedVcores += vcores
	c.Nodes[node].UsedGPUs += gpus
	c.FreeGPUs -= gpus
	c.FreeMB -= mb
	c.FreeVcores -= int64(vcores)
}

// complete ends a held container at the ResourceManager, and tells its application.
func (c *Cluster) complete(container *Container, exit int32, diagnostics string) {
	a := c.application(container.Application)
	c.free(container)
	a.Finished = append(a.Finished, &protocol.ContainerStatus{Id: c.containerID(container), ExitStatus: &exit, Diagnostics: diagnostics})
	if i := slices.Index(a.Unpulled, container.ID); i >= 0 {
		// The application never saw it, so it is owed another.
		a.Unpulled = slices.Delete(a.Unpulled, i, i+1)
		ask := a.ask(container.RequestID)
		ask.MB, ask.Vcores, ask.GPUs, ask.Count = container.MB, container.Vcores, container.GPUs, ask.Count+1
	}
	if container.Process == Running {
		c.plan(killDelay, processKilled, container.ID)
	}
	c.wake()
}

func (c *Cluster) planSweep() {
	if !c.SweepDue && len(c.Containers) > 0 {
		c.SweepDue = true
		c.plan(c.Config.Expiry/3, sweepContainers, 0)
	}
}

// sweep takes back the containers that were not started in time, and forgets
// those that can no longer be.
func (c *Cluster) sweep() {
	for _, container := range c.allContainers() {
		switch {
		case container.Task != "" && container.Process != Vanished, c.Now.Before(container.Expires):
		case !container.Held:
			c.forget(container)
		case container.Task == "" && !container.Expires.IsZero():
			c.complete(container, protocol.ExitAborted, "Container expired since it was unused")
		}
	}
	c.SweepDue = false
	c.planSweep()
}

func (c *Cluster) forget(container *Container) {
	if container.Process == Running {
		container.Process = Exited
	}
	delete(c.Containers, container.ID)
	n := &c.Nodes[container.Node]
	n.Containers = slices.DeleteFunc(n.Containers, func(id int64) bool { return id == container.ID })
}

func (c *Cluster) containersOn(node int) []*Container {
	containers := make([]*Container, len(c.Nodes[node].Containers))
	for i, id := range c.Nodes[node].Containers {
		containers[i] = c.Containers[id]
	}
	return containers
}

// allContainers has an order, which the map lacks.
func (c *Cluster) allContainers() (containers []*Container) {
	for i := range c.Nodes {
		containers = append(containers, c.containersOn(i)...)
	}
	return containers
}

func (c *Cluster) heldBy(a *application) []*Container {
	return slices.DeleteFunc(c.allContainers(), func(container *Container) bool {
		return !container.Held || container.Application != a.ID
	})
}

func (c *Cluster) containerID(container *Container) *protocol.ContainerID {
	return &protocol.ContainerID{Attempt: c.attemptID(container.Application), Id: container.ID}
}

func (c *Cluster) describe(container *Container) *protocol.Container {
	described := &protocol.Container{
		Id:        c.containerID(container),
		Node:      nodeID(container.Node),
		Size:      protocol.NewResource(container.MB, container.Vcores, container.GPUs),
		RequestId: container.RequestID,
	}
	// A container has no token before it is pulled, nor after it is recovered.
	if !container.Expires.IsZero() && container.ID>>protocol.EpochShift == c.Epoch {
		described.Token = newToken(int64(container.Application), container.ID, container.Expires.UnixNano())
	}
	return described
}
