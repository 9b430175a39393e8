package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/internal/lib/pki"
)

// port is both ends of the raft port: the server that answers the others, and the client that calls them.
type port struct {
	node   *Node
	server *http.Server
	client *http.Client
	routes atomic.Pointer[http.Handler]
}

const (
	// peerHost is the Host of every call between servers. No web page can make a browser send it here.
	peerHost      = "server.usher.invalid"
	clusterHeader = "X-Usher-Cluster"
	serverHeader  = "X-Usher-Server"
	// maxAnswer bounds an answer that is read whole from another server.
	maxAnswer = 16 << 20
)

// peer is a server to call. The ID is empty until it has introduced itself.
type peer struct{ ID, Address string }

// dialPeer opens every connection to another server.
func (p *port) dialPeer(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: 3 * time.Second, KeepAlive: 15 * time.Second}
	if p.node.opts.TLS != nil {
		return p.node.opts.TLS.DialPeer(ctx, dialer, address)
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	// While a server is down, anyone on its machine can listen on its port.
	if err := account.CheckListener(conn); err != nil {
		return nil, errors.Join(fmt.Errorf("the port %s is not trusted: %w; %s", address, err, accountsAdvice), conn.Close())
	}
	return conn, nil
}

const accountsAdvice = "servers that run under different accounts need tls { rpc = true }"

type vettingKey struct{}

// vet keeps the other accounts of this machine, and so their tasks, off a raft port that has no TLS.
func (p *port) vet(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, vettingKey{}, sync.OnceValue(func() error {
		if p.node.opts.TLS != nil {
			return nil
		}
		return account.CheckCaller(conn)
	}))
}

func (p *port) newPeerTransport() *http.Transport {
	return &http.Transport{DialContext: p.dialPeer, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute, DisableCompression: true}
}

func (p *port) newPeerServer() *http.Server {
	members := http.NewServeMux()
	members.Handle("POST "+raftPath, p.node.streams)
	members.Handle("POST "+commandPath, p.node.forwarder.Forward(http.HandlerFunc(p.node.forwarder.serveCommand)))
	strangers := &lobby{limits: p.node.opts.limits}
	var forwarded atomic.Int64

	return &http.Server{
		ReadHeaderTimeout: rpcTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    maxPeerHeader,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return strangers.enter(p.vet(ctx, conn), conn)
		},
		ErrorLog:    pki.ErrorLog(p.node.logger),
		BaseContext: func(net.Listener) context.Context { return context.WithValue(context.Background(), peerKey{}, true) },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := r.Context().Value(vettingKey{}).(func() error)(); err != nil {
				http.Error(w, fmt.Sprintf("this is usher's raft port, and the caller is not trusted: %v; %s", err, accountsAdvice), http.StatusForbidden)
				return
			}
			routes, cluster := p.routes.Load(), p.node.disk.dir.get().ClusterID
			member := cluster != "" && r.Header.Get(clusterHeader) == cluster
			if member {
				strangers.admit(r)
			}
			switch {
			case r.Host != peerHost:
				http.Error(w, "this is usher's raft port, which is for its servers: clients use the HTTP port", http.StatusForbidden)
			case r.URL.Path == helloPath:
				p.node.discovery.serveHello(w, r)
			case !member:
				http.Error(w, "the server at "+p.node.address+" is not in the caller's cluster", http.StatusMisdirectedRequest)
			case r.Header.Get(serverHeader) != p.node.id:
				http.Error(w, "another server now has the address "+p.node.address, http.StatusMisdirectedRequest)
			case strings.HasPrefix(r.URL.Path, "/cluster/"):
				members.ServeHTTP(w, r)
			case routes == nil:
				http.Error(w, "server "+p.node.opts.Name+" is starting", http.StatusServiceUnavailable)
			default:
				defer forwarded.Add(-1)
				if forwarded.Add(1) > p.node.opts.limits.forwarded {
					p.refuseForwarded(w)
					return
				}
				(*routes).ServeHTTP(w, r)
			}
		}),
	}
}

// refuseForwarded says that nothing was done, so the other server tries again.
func (p *port) refuseForwarded(w http.ResponseWriter) {
	w.Header().Set("Connection", "close")
	w.Header().Set(kindHeader, kindOf(ErrNotLeader))
	unavailable(w, fmt.Errorf("server %s is at its limit of %d requests from other servers: try again, or raise its limit on open files", p.node.opts.Name, p.node.opts.limits.forwarded))
}

type peerKey struct{}

// FromPeer reports whether a request came from another server, on the raft port.
func FromPeer(r *http.Request) bool { return r.Context().Value(peerKey{}) != nil }

// addressTo points a request at another server.
func (p *port) addressTo(to peer, r *http.Request) {
	r.URL.Scheme, r.URL.Host, r.Host, r.RequestURI = "http", to.Address, peerHost, ""
	r.Header.Set(clusterHeader, p.node.disk.dir.get().ClusterID)
	r.Header.Set(serverHeader, to.ID)
}

func (p *port) newPeerRequest(ctx context.Context, to peer, path string, body []byte) *http.Request {
	r := (&http.Request{Method: http.MethodPost, URL: &url.URL{Path: path}, Header: http.Header{}}).WithContext(ctx)
	setBody(r, body)
	p.addressTo(to, r)
	return r
}

// setBody gives a request a body that can be sent again.
func setBody(r *http.Request, body []byte) {
	r.ContentLength, r.TransferEncoding = int64(len(body)), nil
	r.GetBody = func() (io.ReadCloser, error) {
		if len(body) == 0 {
			return http.NoBody, nil
		}
		return &keptBody{*bytes.NewReader(body), body}, nil
	}
	r.Body, _ = r.GetBody()
}

type keptBody struct {
	bytes.Reader
	whole []byte
}

func (*keptBody) Close() error { return nil }

// ReadBody returns a request's whole body, which must not be changed. One that Forward has kept is not copied again.
func ReadBody(r *http.Request) ([]byte, error) {
	if kept, ok := r.Body.(*keptBody); ok {
		return kept.whole, nil
	}
	// The declared length is trusted only so far, or idle connections could claim memory.
	if r.ContentLength <= 0 || r.ContentLength > 64<<10 {
		return io.ReadAll(r.Body)
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

func readRefusal(response *http.Response) error {
	reason, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // The status says enough without it.
	return fmt.Errorf("%s: %q", response.Status, bytes.TrimSpace(reason))
}
