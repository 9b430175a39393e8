package agent

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/account"
)

const (
	// maxTurnedAway connections at once are told why they are refused, and have
	// turnAwayTime to ask. Any more are just closed.
	maxTurnedAway = 128
	turnAwayTime  = time.Second
	// stallTimeout is how long a client may leave an answer unread.
	stallTimeout = 10 * time.Minute
)

// gate is a listener that counts its connections, and marks those past a limit.
type gate struct {
	net.Listener
	most, mostPerAddress int
	stall                time.Duration

	mu         sync.Mutex
	open       int
	byAddress  map[string]int
	turnedAway int
}

func newGate(listener net.Listener, limits config.Limits) *gate {
	g := &gate{
		Listener: listener, most: limits.MaxConnections, mostPerAddress: limits.MaxConnectionsPerAddress,
		stall: stallTimeout, byAddress: map[string]int{},
	}
	// Raft and the plugins need files too, and a forwarded request needs a second connection.
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		g.most = int(min(uint64(g.most), files.Cur/3))
	}
	return g
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if counted := g.count(conn); counted != nil {
			return counted, nil
		}
		_ = conn.Close()
	}
}

// count returns nil if there is no room even to refuse the connection.
func (g *gate) count(conn net.Conn) *gatedConn {
	c := &gatedConn{Conn: conn, gate: g}
	c.address, _, _ = net.SplitHostPort(conn.RemoteAddr().String())
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.byAddress[c.address] >= g.mostPerAddress:
		c.refusal = fmt.Sprintf("%s is at the limit of %d connections (max_connections_per_address): reuse them, or try again", c.address, g.mostPerAddress)
	case g.open >= g.most:
		c.refusal = fmt.Sprintf("the server is at its limit of %d connections (max_connections): try again", g.most)
	default:
		g.open++
		g.byAddress[c.address]++
		return c
	}
	if g.turnedAway == maxTurnedAway {
		return nil
	}
	g.turnedAway++
	time.AfterFunc(turnAwayTime, func() { _ = c.Close() })
	return c
}

func (g *gate) release(c *gatedConn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.refusal != "" {
		g.turnedAway--
		return
	}
	g.open--
	if g.byAddress[c.address]--; g.byAddress[c.address] == 0 {
		delete(g.byAddress, c.address)
	}
}

type gatedConn struct {
	net.Conn
	gate    *gate
	address string
	// refusal is empty for a connection within the limits.
	refusal string
	// hasDeadline is set while a write deadline of someone else's is in force.
	hasDeadline atomic.Bool
	released    sync.Once
}

func (c *gatedConn) Write(data []byte) (int, error) {
	if !c.hasDeadline.Load() {
		_ = c.Conn.SetWriteDeadline(time.Now().Add(c.gate.stall)) // If it is closed, the write says so.
	}
	return c.Conn.Write(data)
}

func (c *gatedConn) SetWriteDeadline(deadline time.Time) error {
	c.hasDeadline.Store(!deadline.IsZero())
	return c.Conn.SetWriteDeadline(deadline)
}

// SyscallConn lets the kernel be asked who is calling.
func (c *gatedConn) SyscallConn() (syscall.RawConn, error) {
	return c.Conn.(syscall.Conn).SyscallConn()
}

// CloseWrite lets net/http end an answer cleanly while a client is still sending.
func (c *gatedConn) CloseWrite() error {
	if conn, ok := c.Conn.(*net.TCPConn); ok {
		return conn.CloseWrite()
	}
	return nil
}

func (c *gatedConn) Close() error {
	c.released.Do(func() { c.gate.release(c) })
	return c.Conn.Close()
}

type refusalKey struct{}

// noteRefusal is a server's ConnContext, for turnAway.
func noteRefusal(ctx context.Context, conn net.Conn) context.Context {
	if gated, ok := account.Socket(conn).(*gatedConn); ok && gated.refusal != "" {
		return context.WithValue(ctx, refusalKey{}, gated.refusal)
	}
	return ctx
}

// turnAway answers for the connections that are past a limit.
func turnAway(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refusal, refused := r.Context().Value(refusalKey{}).(string)
		if !refused {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Connection", "close")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, refusal)
	})
}
