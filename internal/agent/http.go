package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/httpapi"
	"github.com/usher/usher/internal/lib/pki"
)

// drainGrace is how long requests have to finish by themselves at shutdown.
// Those still open then are blocking queries and streams, which are told to end.
const drainGrace = time.Second

// httpServer is the listener of the HTTP API.
type httpServer struct {
	listener net.Listener
	// address is where clients reach it.
	address     string
	server      *http.Server
	endRequests context.CancelFunc
}

func listen(host string, settings *config.Config, logger hclog.Logger) (*httpServer, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(settings.Ports.HTTP)))
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP: %w; stop what uses the port, or change bind_addr or the ports block", err)
	}
	listener = newGate(listener, settings.Limits)
	bound := listener.Addr().(*net.TCPAddr)
	requests, endRequests := context.WithCancel(context.Background())
	return &httpServer{
		listener: listener, address: advertised(settings.Advertise, bound), endRequests: endRequests,
		// There is no deadline for a whole answer, since a stream of logs lasts as long as its task.
		server: &http.Server{
			ReadHeaderTimeout: min(10*time.Second, settings.Limits.RequestTimeout), ReadTimeout: settings.Limits.RequestTimeout,
			ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
				return httpapi.WithConnection(noteRefusal(ctx, conn), conn)
			},
			IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
			BaseContext: func(net.Listener) context.Context { return requests },
			ErrorLog:    pki.ErrorLog(logger),
		},
	}, nil
}

func advertised(advertise config.Advertise, bound *net.TCPAddr) string {
	if _, _, err := net.SplitHostPort(advertise.HTTP); err == nil {
		return advertise.HTTP
	}
	host := bound.IP.String()
	if bound.IP.IsUnspecified() {
		if host, _, _ = net.SplitHostPort(advertise.Raft); host == "" {
			host = cmp.Or(advertise.Raft, "127.0.0.1")
		}
	}
	return net.JoinHostPort(strings.Trim(cmp.Or(advertise.HTTP, host), "[]"), strconv.Itoa(bound.Port))
}

func (h *httpServer) serve(handler http.Handler, fail func(error)) {
	h.server.Handler = turnAway(handler)
	go func() {
		if err := h.server.Serve(h.listener); !errors.Is(err, http.ErrServerClosed) {
			fail(fmt.Errorf("the HTTP listener failed: %w", err))
		}
	}()
}

// drain waits for the requests that are under way, but not for clients that have stopped reading.
func (h *httpServer) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 3*drainGrace)
	defer cancel()
	defer time.AfterFunc(drainGrace, h.endRequests).Stop()
	_ = h.server.Shutdown(ctx) // close cuts off the rest.
}

func (h *httpServer) close() {
	h.endRequests()
	_ = h.server.Close()
	_ = h.listener.Close() // In case it never served.
}
