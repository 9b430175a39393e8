// Package httpapi serves usher's HTTP API: the batch part of Nomad's, in
// Nomad's types, and usher's own routes, in those of package api.
//
// routes.go lists every route. Each resource has a file of handlers, and the
// convert_*.go files turn state's rows into what goes over the wire.
package httpapi

import (
	"io"
	"net/http"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/config"
	"github.com/usher/usher/internal/pluginhost"
	"github.com/usher/usher/internal/server"
	"github.com/usher/usher/state"
)

// Options holds the parts of a server that the API speaks for.
type Options struct {
	Server  *server.Server
	Node    *cluster.Node
	Plugins *pluginhost.Host
	Config  *config.Config
	Logger  hclog.Logger
	// Metrics serves /v1/metrics.
	Metrics http.Handler
}

type handler struct {
	Options
	store  *state.Store
	guard  *guard
	router *router
	events *eventLog
}

// New returns the API. Blocking queries and streams end with their requests' contexts.
func New(options Options) http.Handler {
	h := &handler{Options: options, store: options.Server.Store(), guard: newGuard(options.Config), router: newRouter()}
	h.events = newEventLog(h.store)
	for _, route := range routes {
		h.router.add(route.method, route.pattern, h.endpoint(route))
	}
	// The server that a client spoke to has checked Host and Origin.
	h.Node.ServePeers(http.HandlerFunc(h.dispatch))
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Users' text is in most answers, and no browser may take it for a page.
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := h.guard.check(r); err != nil {
		h.fail(w, r, err)
		return
	}
	h.dispatch(w, r)
}

func (h *handler) dispatch(w http.ResponseWriter, r *http.Request) {
	endpoint, err := h.router.find(r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	endpoint.ServeHTTP(w, r)
}

func (h *handler) endpoint(route route) http.Handler {
	wildcard := parsePattern(route.pattern)
	serve := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := newRequest(w, r, wildcard)
		var answer any
		if err == nil {
			answer, err = route.handle(h, request)
		}
		if err != nil {
			h.fail(w, r, err)
			return
		}
		h.respond(request, answer)
	})
	switch route.place {
	case leader:
		// Forwarding keeps the body in memory, so the limit comes first.
		return h.limitBody(h.Node.Forward(serve))
	case leaderAlways:
		return h.limitBody(neverStale(h.Node.Forward(serve)))
	case leaderOnce:
		return h.Node.ForwardOnce(serve)
	}
	return h.limitBody(serve)
}

func neverStale(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Has("stale") {
			query.Del("stale")
			r.URL.RawQuery = query.Encode()
		}
		next.ServeHTTP(w, r)
	})
}

func (h *handler) limitBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > maxBody {
			// A client that is still sending would see a broken connection, and not the reason.
			if r.ContentLength <= maxDiscarded && r.Header.Get("Expect") == "" {
				_, _ = io.Copy(io.Discard, r.Body)
			}
			h.fail(w, r, errBodyTooLarge)
			return
		}
		if r.ContentLength < 0 {
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		}
		next.ServeHTTP(w, r)
	})
}

// commit applies a command under the request's ID, so that a repeat of the request changes nothing.
func (h *handler) commit(r *request, command *state.Command) (*state.Result, error) {
	command.RequestId = r.id()
	result, err := h.Server.Commit(r.Context(), command)
	if err != nil {
		return nil, err
	}
	r.setIndex(result.Index)
	return result, nil
}

func (r *request) id() string { return r.Header.Get(api.RequestIDHeader) }
