//go:build e2e

package scale

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
)

// The socket lies beside the plugin, so that a restored queue answers to its new cluster.
const (
	enginePlugin = "usher-allocator-simulated"
	engineSocket = "engine.sock"
)

// engine is an allocator whose nodes each hold one task, and whose tasks end
// when the benchmark says so. yarnsim would not do: to usher, YARN is one node.
type engine struct {
	Nodes int `hcl:"nodes"`
}

func (e *engine) Configure(_ context.Context, block base.Config) (*allocator.Capabilities, error) {
	return &allocator.Capabilities{Drivers: []string{"*"}, Features: []string{"*"}, ChoosesNodes: true}, block.Decode(e)
}

func (*engine) Logs(context.Context, *allocator.LogsRequest, io.Writer) error { return nil }

func simulatedNode(number int) *allocator.Node {
	name, size := fmt.Sprint("node", number), &allocator.Resources{CpuMhz: jobMHz, MemoryMb: 4096}
	return &allocator.Node{Id: name, Name: name, Total: size, Available: size}
}

func (e *engine) Run(ctx context.Context, session allocator.Session) error {
	capacity := new(allocator.Capacity)
	for i := range e.Nodes {
		capacity.Nodes = append(capacity.Nodes, simulatedNode(i))
	}
	if err := session.Report(ctx, &allocator.Report{Capacity: capacity}); err != nil {
		return err
	}
	controls := &Controls{ctx: ctx, session: session, turns: make(chan turn)}
	server := rpc.NewServer()
	socket := filepath.Join(filepath.Dir(os.Args[0]), engineSocket)
	_ = os.Remove(socket) // An earlier leader may have left it.
	listener, err := net.Listen("unix", socket)
	if err := errors.Join(err, server.Register(controls)); err != nil {
		return err
	}
	go server.Accept(listener)

	outbox, failed := allocator.NewOutbox(), make(chan error, 1)
	go func() { failed <- outbox.Run(ctx, session, func(*allocator.Report) {}) }()
	var running []string
	for _, live := range session.Handover.Live {
		running = append(running, live.Allocation.Id)
	}
	for current := (turn{}); ; {
		report := new(allocator.Report)
		select {
		case err := <-failed:
			return err
		case current = <-controls.turns:
		case order := <-session.Orders:
			for _, allocation := range order.GetStart() {
				running, current.Starts = append(running, allocation.Id), current.Starts-1
				report.Statuses = append(report.Statuses, &allocator.Status{AllocationId: allocation.Id, State: allocator.State_STATE_RUNNING})
			}
		}
		for ; current.Ends > 0 && len(running) > 0; running, current.Ends = running[1:], current.Ends-1 {
			end := allocator.State_STATE_SUCCEEDED
			if every := controls.failEvery.Load(); every > 0 && int64(current.Ends)%every == 0 {
				end = allocator.State_STATE_FAILED
			}
			report.Statuses = append(report.Statuses, &allocator.Status{AllocationId: running[0], State: end})
		}
		outbox.Add(report)
		if current.done != nil && current.Ends == 0 && current.Starts <= 0 {
			close(current.done)
			current.done = nil
		}
	}
}

// Controls is what the benchmark can have the engine do.
type Controls struct {
	ctx     context.Context
	session allocator.Session
	turns   chan turn

	failEvery atomic.Int64
}

// FailEvery has one in so many of the tasks that end from now on fail.
func (c *Controls) FailEvery(tasks int64, _ *struct{}) error {
	c.failEvery.Store(tasks)
	return nil
}

// Turnover is a number of tasks to end, oldest first, and of starts to wait for.
type Turnover struct{ Ends, Starts int }

type turn struct {
	Turnover
	done chan struct{}
}

// Turn returns once the turnover is complete.
func (c *Controls) Turn(turnover Turnover, _ *struct{}) error {
	done := make(chan struct{})
	c.turns <- turn{turnover, done}
	<-done
	return nil
}

// Churn takes a node away and brings it back, for each of the first few nodes.
func (c *Controls) Churn(nodes int, _ *struct{}) error {
	for i := range nodes {
		node := simulatedNode(i)
		for _, change := range []*allocator.Capacity{{Removed: []string{node.Id}}, {Nodes: []*allocator.Node{node}}} {
			if err := c.session.Report(c.ctx, &allocator.Report{Capacity: change}); err != nil {
				return err
			}
		}
	}
	return nil
}
