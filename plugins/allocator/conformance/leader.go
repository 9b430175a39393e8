package conformance

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/base"
)

// leader is one launch of the allocator.
type leader struct {
	allocator    allocator.Allocator
	capabilities *allocator.Capabilities
	orders       chan *allocator.Order
	// end returns once the allocator's Run has.
	end  func()
	done chan struct{}
	err  error // Set before done is closed.

	// The rest is guarded by Rig.mu.
	reconciled bool
	outage     string
	nodes      map[string]*allocator.Node
	// fate, if set, decides what becomes of each report.
	fate func(*allocator.Report) fate
}

type fate int

const (
	acknowledged fate = iota
	// crashBeforeCommit loses the report.
	crashBeforeCommit
	// crashAfterCommit loses only the acknowledgement.
	crashAfterCommit
)

var errNotLeader = errors.New("leadership lost")

// serve puts a new allocator behind gRPC, and returns the client for it.
func (r *Rig) serve() (allocator.Allocator, func()) {
	socket := bufconn.Listen(1 << 16)
	server := grpc.NewServer(grpc.MaxRecvMsgSize(base.MaxMessageSize), grpc.WaitForHandlers(true))
	allocator.Register(server, r.engine.New())
	go func() { _ = server.Serve(socket) }()
	conn, err := grpc.NewClient("passthrough:allocator", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return socket.DialContext(ctx) }))
	if err != nil {
		r.t.Fatalf("connecting to the allocator: %v", err)
	}
	return allocator.NewClient(conn), func() {
		conn.Close()
		server.Stop()
	}
}

func config(body string) base.Config {
	return base.Config{File: "conformance.hcl", Line: 1, Body: []byte(body)}
}

// launch starts a session with the state as it is committed now. Unless it is
// elected, none of its reports are committed.
func (r *Rig) launch(elected bool) *leader {
	r.t.Helper()
	client, unplug := r.serve()
	ctx, cancel := context.WithCancel(context.Background())
	l := &leader{allocator: client, orders: make(chan *allocator.Order), done: make(chan struct{}), nodes: map[string]*allocator.Node{}}
	var err error
	if l.capabilities, err = client.Configure(ctx, config(r.engine.Config)); err != nil {
		cancel()
		unplug()
		r.t.Fatalf("Configure: %v", err)
	}
	l.end = sync.OnceFunc(func() {
		cancel()
		<-l.done
		unplug()
	})
	if elected {
		r.mu.Lock()
		r.leader = l
		r.mu.Unlock()
	}
	session := allocator.Session{
		Handover: r.handover(), Orders: l.orders,
		Report: func(_ context.Context, report *allocator.Report) error { return r.commit(l, report) },
	}
	for _, live := range session.Handover.Live {
		live.Allocation = l.asSent(live.Allocation)
	}
	go func() {
		defer close(l.done)
		l.err = client.Run(ctx, session)
	}()
	return l
}

func (r *Rig) commit(l *leader, report *allocator.Report) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	outcome := acknowledged
	if l.fate != nil {
		outcome = l.fate(report)
	}
	if r.leader != l || outcome == crashBeforeCommit {
		return errNotLeader
	}
	for _, status := range report.Statuses {
		switch live := r.live[status.AllocationId]; {
		case live == nil:
		case !live.Status.GetState().Final():
			live.Status = status
		case status.State.Final() && status.State != live.Status.State:
			r.t.Errorf("an allocation that ended as %s was then reported as %s: %s", live.Status.State, status.State, status.Message)
		}
	}
	if report.Checkpoint != nil {
		r.Handover.Checkpoint = report.Checkpoint
	}
	if report.Outage != nil {
		l.outage = *report.Outage
	}
	l.reconciled = l.reconciled || report.Capacity != nil
	for _, node := range report.Capacity.GetNodes() {
		l.nodes[node.Id] = node
	}
	for _, id := range report.Capacity.GetRemoved() {
		delete(l.nodes, id)
	}
	close(r.changed)
	r.changed = make(chan struct{})
	if outcome == crashAfterCommit {
		return errNotLeader
	}
	return nil
}

// asSent puts the tasks in place of the job, if the allocator asks for that.
func (l *leader) asSent(allocation *allocator.Allocation) *allocator.Allocation {
	if l.capabilities.GetReadsTasks() {
		allocation = proto.CloneOf(allocation)
		allocation.Tasks, _ = workload.Tasks(allocation) // As from usher, a job that cannot be read comes as none.
		allocation.Job = nil
	}
	return allocation
}

func (l *leader) send(order *allocator.Order) {
	sent := &allocator.Order{Stop: order.Stop, Grace: order.Grace}
	for _, allocation := range order.Start {
		sent.Start = append(sent.Start, l.asSent(allocation))
	}
	select {
	case l.orders <- sent:
	case <-l.done:
	}
}

func (l *leader) over() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

func (l *leader) logs(request *allocator.LogsRequest, out io.Writer, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return l.allocator.Logs(ctx, request, out)
}
