package cluster

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/wake"
)

const (
	raftPath     = "/cluster/raft"
	raftProtocol = "usher-raft/1"
	// A target that ends in snapshotSuffix gets a stream of its own, marked by snapshotHeader.
	snapshotSuffix = "#snapshot"
	snapshotHeader = "X-Usher-Snapshot"
)

// streams is raft's stream layer: connections upgraded from HTTP on the raft port.
type streams struct {
	node     *Node
	accepted chan net.Conn
	// hangups announces that a server closed a stream to this one.
	hangups wake.Broadcast
	ctx     context.Context
	stop    context.CancelFunc
}

func newStreams(n *Node) *streams {
	s := &streams{node: n, accepted: make(chan net.Conn)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// target packs a peer into the one string that raft's transport hands to Dial.
func (p peer) target() raft.ServerAddress { return raft.ServerAddress(p.ID + "@" + p.Address) }

func (s *streams) Dial(target raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	server, forSnapshot := strings.CutSuffix(string(target), snapshotSuffix)
	id, address, _ := strings.Cut(server, "@")
	if id == s.node.id {
		near, far := net.Pipe()
		s.deliver(far)
		return near, nil
	}
	// A short wait, so that the next attempt comes soon after a partition heals.
	ctx, cancel := context.WithTimeout(s.ctx, 2*s.node.opts.HeartbeatTimeout)
	defer cancel()
	conn, err := s.node.port.dialPeer(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := s.upgrade(ctx, conn, peer{ID: id, Address: address}, forSnapshot); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s.track(conn, func() {}), nil
}

func (s *streams) upgrade(ctx context.Context, conn net.Conn, to peer, forSnapshot bool) error {
	request := s.node.port.newPeerRequest(ctx, to, raftPath, nil)
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", raftProtocol)
	if forSnapshot {
		request.Header.Set(snapshotHeader, "true")
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The other side says no more until it is called, so the buffer swallows nothing.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return readRefusal(response)
	}
	return nil
}

func (s *streams) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != raftProtocol {
		http.Error(w, "this server speaks "+raftProtocol, http.StatusUpgradeRequired)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	// Raft finds out about a broken connection when it reads.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+raftProtocol+"\r\n\r\n")
	if r.Header.Get(snapshotHeader) != "" {
		conn = impatientConn{conn, s.node.silence()}
	}
	s.deliver(s.track(conn, s.hangups.Notify))
}

// impatientConn closes when its sender stalls. Raft reads a snapshot in its main
// loop with no deadline, so a leader lost halfway through one would keep the
// follower from ever voting for the next.
type impatientConn struct {
	net.Conn
	patience time.Duration
}

func (c impatientConn) Read(buffer []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.patience)) // It fails only where Read does.
	read, err := c.Conn.Read(buffer)
	if err != nil {
		_ = c.Close()
	}
	return read, err
}

func (s *streams) deliver(conn net.Conn) {
	select {
	case s.accepted <- conn:
	case <-s.ctx.Done():
		_ = conn.Close()
	}
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Close() error {
	s.stop()
	return nil
}

func (s *streams) Addr() net.Addr { return namedAddr(s.node.address) }

// namedAddr may hold a DNS name, which is looked up at each dial.
type namedAddr string

func (namedAddr) Network() string  { return "tcp" }
func (a namedAddr) String() string { return string(a) }

// track closes conn along with the layer, which raft's transport does not.
func (s *streams) track(conn net.Conn, onClose func()) net.Conn {
	forget := context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	return trackedConn{conn, func() { forget(); onClose() }}
}

type trackedConn struct {
	net.Conn
	onClose func()
}

func (c trackedConn) Close() error {
	defer c.onClose()
	return c.Conn.Close()
}
