package sim

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

type node struct {
	Down bool `json:",omitempty"`
	// Known is whether it has registered with the present ResourceManager.
	Known bool `json:",omitempty"`
	// Epoch is that of the ResourceManager that it last registered with.
	Epoch      int64   `json:",omitempty"`
	UsedMB     int64   `json:",omitempty"`
	UsedVcores int32   `json:",omitempty"`
	UsedGPUs   int64   `json:",omitempty"`
	Containers []int64 `json:",omitempty"`
}

// Pretend is the launch context of a task that lasts for a time and then exits.
func Pretend(task string, duration time.Duration, exit int) *protocol.LaunchContext {
	return &protocol.LaunchContext{Command: []string{task, duration.String(), strconv.Itoa(exit)}}
}

// WithHandler makes a pretended task catch SIGTERM, and exit with 0 so much later.
func WithHandler(task *protocol.LaunchContext, shutdown time.Duration) *protocol.LaunchContext {
	task.Command = append(task.Command, shutdown.String())
	return task
}

func nodeID(i int) *protocol.NodeID {
	return &protocol.NodeID{Host: "node" + strconv.Itoa(i+1) + ".invalid", Port: 8041}
}

func (c *Cluster) nodeSize() *protocol.Resource {
	return protocol.NewResource(c.Config.NodeMB, c.Config.NodeVcores, c.Config.NodeGPUs)
}

func (c *Cluster) nodeReport(i int) *protocol.NodeReport {
	report := &protocol.NodeReport{Id: nodeID(i), Capacity: c.nodeSize()}
	if c.Nodes[i].Known {
		report.State = protocol.NodeReport_STATE_RUNNING
	}
	return report
}

func (c *Cluster) handleAtNode(call protocol.Call) (proto.Message, error) {
	token := readToken(call.Token)
	i := int(token[2])
	if token[0] != c.Born || i < 0 || i >= len(c.Nodes) || nodeID(i).Address() != call.Node {
		return nil, fmt.Errorf("%w to %s: %w", protocol.ErrNotSent, call.Node, exception(protocol.InvalidToken, "The token is not this node's."))
	}
	if c.Nodes[i].Down {
		return nil, fmt.Errorf("%w to the NodeManager at %s, which is down", protocol.ErrNotSent, call.Node)
	}

	var failures []*protocol.Failure
	note := func(refusal string) {
		if refusal != "" {
			failures = append(failures, &protocol.Failure{Exception: &protocol.Failure_Exception{Class: "YarnException", Message: refusal}})
		}
	}
	switch request := call.Request.(type) {
	case *protocol.StartRequest:
		for _, start := range request.Starts {
			note(c.start(&c.Nodes[i], start))
		}
		return &protocol.StartResponse{Failures: failures}, nil
	case *protocol.StopRequest:
		for _, id := range request.Ids {
			if container := c.Containers[id.Id]; container != nil {
				note(c.status(id))
				c.endProcess(container, protocol.ExitStoppedByMaster, "Container killed by the ApplicationMaster.")
			}
		}
		return &protocol.StopResponse{Failures: failures}, nil
	case *protocol.SignalRequest:
		c.signal(c.Containers[request.Id.GetId()])
		return &protocol.SignalResponse{}, nil
	default:
		for _, id := range request.(*protocol.StatusRequest).Ids {
			note(c.status(id))
		}
		return &protocol.StatusResponse{Failures: failures}, nil
	}
}

func (c *Cluster) record(call protocol.Call) (proto.Message, error) {
	for i := range c.Nodes {
		if c.Nodes[i].Down && nodeID(i).Address() == call.Node {
			return nil, fmt.Errorf("%w to the NodeManager at %s, which is down", protocol.ErrNotSent, call.Node)
		}
	}
	id := call.Request.(*protocol.RecordRequest).Id
	if _, err := c.find(id.GetAttempt().GetApplication()); err != nil {
		return &protocol.RecordResponse{}, nil //nolint:nilerr // It ran on a cluster that this one has replaced.
	}
	if exit, kept := c.Records[id.Id]; kept {
		return &protocol.RecordResponse{Launched: true, ExitCode: &exit}, nil
	}
	container := c.Containers[id.Id]
	if container != nil && container.exitedByItself() {
		return &protocol.RecordResponse{Launched: true, ExitCode: new(container.Exit)}, nil
	}
	return &protocol.RecordResponse{Launched: container != nil && container.Task != ""}, nil
}

// start returns the node's refusal, if any.
func (c *Cluster) start(n *node, start *protocol.StartRequest_Start) string {
	token := readToken(start.Token)
	container, command := c.Containers[token[1]], start.Context.GetCommand()
	switch {
	case c.Now.UnixNano() >= token[2]:
		return "Unauthorized request to start container. This token is expired."
	case container == nil && c.application(int32(token[0])).ended():
		return "The application has finished."
	case container == nil || container.Process == Running || container.Process == Exited:
		// One that was never started is not forgotten while its token is good.
		return "Unauthorized request to start container. " + protocol.AlreadyStarted + "."
	case container.ID>>protocol.EpochShift != n.Epoch:
		return "Container rejected as it is " + protocol.PreviousManager
	case container.Process == Vanished:
		return "Container rejected as the node has restarted"
	case len(command) < 3:
		return "A simulated node runs no process"
	case c.Dice.chance(c.Config.Faults.FailedLaunches):
		container.Faulted = true
		return "Container start failed: simulated fault"
	}

	duration, _ := time.ParseDuration(command[1])
	exit, _ := strconv.ParseInt(command[2], 10, 32)
	container.Process, container.Task, container.Exit = Running, cmp.Or(command[0], "unnamed"), int32(exit)
	if exit != 0 {
		container.Diagnostics = fmt.Sprintf("Container exited with a non-zero exit code %d.", exit)
	}
	if len(command) > 3 {
		container.Shutdown, _ = time.ParseDuration(command[3])
	}
	c.plan(duration, processEnds, container.ID)
	if !container.Held && n.Known {
		// The node does not know that it was taken back, until the ResourceManager objects.
		c.plan(killDelay, processKilled, container.ID)
	}
	return ""
}

// status returns the node's refusal to tell of a container, if any.
func (c *Cluster) status(id *protocol.ContainerID) string {
	switch container := c.Containers[id.Id]; {
	case container != nil && (container.Process == Running || container.Process == Exited):
		return ""
	case container == nil && id.Id&(1<<protocol.EpochShift-1) <= c.LastContainer:
		return "Container " + id.Name() + " " + protocol.RecentlyStopped + "."
	default:
		return "Container " + id.Name() + " " + protocol.NotHandled
	}
}

// signal sends SIGTERM to a container, which may be nil.
func (c *Cluster) signal(container *Container) {
	if container == nil || container.Process != Running {
		return
	}
	if container.Signalled = true; container.Shutdown == 0 {
		c.endProcess(container, 128+15, "Container exited with a non-zero exit code 143.")
		return
	}
	container.Exit, container.Diagnostics = 0, ""
	c.plan(container.Shutdown, processEnds, container.ID)
}

// endProcess ends a running task. Its node keeps the status until the application has seen it.
func (c *Cluster) endProcess(container *Container, exit int32, diagnostics string) {
	if container.Process != Running {
		return
	}
	container.Process, container.Exit, container.Diagnostics = Exited, exit, diagnostics
	switch {
	case container.Held:
		c.complete(container, exit, diagnostics)
	case c.Nodes[container.Node].Known:
		c.forget(container)
	}
}

// rejoin registers a node, which reports the containers that it has.
func (c *Cluster) rejoin(i int) {
	n := &c.Nodes[i]
	if c.Down || n.Down || n.Known {
		return
	}
	n.Known, n.Epoch = true, c.Epoch
	c.countNode(i, 1)
	for _, container := range c.containersOn(i) {
		if container.Process != Running && container.Process != Exited {
			continue
		}
		c.hold(container)
		a := c.application(container.Application)
		if container.Process == Exited {
			c.complete(container, container.Exit, container.Diagnostics)
		} else if a.Unwanted[container.ID] {
			c.complete(container, protocol.ExitAborted, released)
		}
	}
	c.wake()
}

// countNode adds an empty node to the totals, or with -1 takes one out.
func (c *Cluster) countNode(i int, sign int32) {
	c.KnownNodes += sign
	c.FreeMB += int64(sign) * (c.Config.NodeMB - c.Config.OthersMB)
	c.FreeVcores += int64(sign * c.Config.NodeVcores)
	c.FreeGPUs += int64(sign) * c.Config.NodeGPUs
	for _, a := range c.Applications {
		if a.Registered {
			a.UpdatedNodes = append(a.UpdatedNodes, i)
			delete(a.Tokened, i)
		}
	}
}
