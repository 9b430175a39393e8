package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/usher/usher/state"
)

// Node is one server's part in the cluster: its raft log, and what it knows of the leader and the members.
type Node struct {
	opts      Options
	logger    hclog.Logger
	reminders reminders
	store     *state.Store
	disk      *storage
	id        string
	address   string
	// boot tells this process from another with a copy of its data directory.
	boot string

	raft      *raft.Raft
	transport *transport
	streams   *streams
	roster    roster
	leadership

	commits     groupCommit
	port        port
	discovery   discovery
	admission   admission
	failover    failover
	snapshotter snapshotter
	forwarder   Forwarder
	operator    Operator

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	close func() error
}

// Open starts a server that keeps store in step with its cluster. It loads the
// newest snapshot; later entries are applied once there is a leader.
func Open(opts Options, store *state.Store) (*Node, error) {
	opts = opts.withDefaults()
	disk, err := openStorage(opts)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", opts.BindAddr)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the raft port cannot be opened: %w; choose another with ports { raft }", err), disk.Close())
	}
	n := &Node{opts: opts, logger: opts.Logger, store: store, disk: disk, id: disk.dir.get().ServerID, boot: uuid.NewString()}
	n.port.node, n.discovery.node, n.admission.node, n.failover.node = n, n, n, n
	n.commits.node, n.snapshotter.node, n.forwarder.node, n.operator.node = n, n, n, n
	n.reminders = reminders{logger: n.logger, said: map[string]time.Time{}}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.close = sync.OnceValue(n.shutDown)
	if err := n.start(listener); err != nil {
		n.stop()
		return nil, errors.Join(err, listener.Close(), disk.Close())
	}
	return n, nil
}

func (n *Node) start(listener net.Listener) (err error) {
	if n.address, err = advertised(n.opts, listener.Addr().(*net.TCPAddr)); err != nil {
		return err
	}
	n.port.client = &http.Client{Transport: n.port.newPeerTransport()}
	n.streams = newStreams(n)
	n.transport = newTransport(n)
	n.disk.log.needed = n.transport.firstNeeded
	n.disk.log.watchdog = watchdog{patience: 5 * max(n.opts.HeartbeatTimeout, time.Second), changed: n.diskChanged}
	n.store.Subscribe(n.snapshotter.unsaved.count)
	if err := n.startRaft(); err != nil {
		return errors.Join(err, n.transport.Close())
	}
	n.port.server = n.port.newPeerServer()
	if n.opts.TLS != nil {
		listener = n.opts.TLS.ForPeers(listener)
	}
	n.tasks.Go(func() { _ = n.port.server.Serve(listener) }) // It ends with Close.
	n.tasks.Go(n.transport.relayCalls)
	n.tasks.Go(n.followLeadership)
	n.tasks.Go(n.discovery.keepInTouch)
	n.tasks.Go(n.snapshotter.snapshotRegularly)
	n.tasks.Go(n.archiveRegularly)
	if !n.opts.NoFastFailover {
		n.tasks.Go(n.failover.watchForLeadersDeath)
		n.tasks.Go(n.failover.watchForLeadersSilence)
	}
	return nil
}

func (n *Node) startRaft() (err error) {
	defer catchDamage(n.opts.DataDir, &err)
	if err := n.disk.alignLog(); err != nil {
		return err
	}
	fsm, err := newMachine(n.store, n.disk, n.opts.Halt)
	if err != nil {
		return err
	}
	n.raft, err = raft.NewRaft(n.opts.raftConfig(n.id), fsm, n.disk.log, n.disk.log, n.disk.snapshots, n.transport)
	if err != nil {
		return fmt.Errorf("the data in data_dir %s cannot be loaded: %w", n.opts.DataDir, err)
	}
	n.transport.raft.Store(n.raft)
	n.observeRaft()
	return nil
}

func advertised(opts Options, bound *net.TCPAddr) (string, error) {
	address := withPort(cmp.Or(opts.AdvertiseAddr, bound.String()), fmt.Sprint(bound.Port))
	host, port, _ := net.SplitHostPort(address)
	if port == "0" {
		port = fmt.Sprint(bound.Port)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		if opts.BootstrapExpect != 1 || len(opts.RetryJoin) > 0 {
			return "", fmt.Errorf("other servers cannot reach this one at %s: set advertise { raft } to an address that they can", address)
		}
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

func withPort(address, port string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	if len(address) > 2 && address[0] == '[' {
		address = address[1 : len(address)-1]
	}
	return net.JoinHostPort(address, port)
}

// Forwarder returns the node's way to the leader.
func (n *Node) Forwarder() *Forwarder { return &n.forwarder }

// Operator returns what people can ask of the cluster through this node.
func (n *Node) Operator() *Operator { return &n.operator }

// ID returns this server's ID.
func (n *Node) ID() string { return n.id }

// Address returns where other servers reach this one.
func (n *Node) Address() string { return n.address }

// Stats returns raft's figures: its state, term and indexes.
func (n *Node) Stats() map[string]string { return n.raft.Stats() }

// Close stops the server, once the function given to Lead has returned. The
// server stays a member. Call Leave first to spare the others an election.
func (n *Node) Close() error { return n.close() }

func (n *Node) shutDown() error {
	n.stop()
	// Answers that are on their way to other servers get a moment to leave.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	if n.port.server.Shutdown(ctx) != nil {
		_ = n.port.server.Close() // Its only error is the listener's, which is closed already.
	}
	stopped := n.raft.Shutdown()
	err := errors.Join(n.transport.Close(), stopped.Error())
	n.tasks.Wait()
	n.port.client.CloseIdleConnections()
	return errors.Join(err, n.disk.Close())
}
