// Package httpapi serves usher's HTTP API: the batch part of Nomad's, in
// Nomad's types, and usher's own routes, in those of package api.
//
// routes.go lists every route. Each resource has a file of handlers, and
// package convert turns state's rows into what goes over the wire.
package httpapi

import (
	"cmp"
	"net/http"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/audit"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/config"
	"github.com/usher/usher/internal/pluginhost"
	"github.com/usher/usher/internal/server"
	"github.com/usher/usher/internal/shares"
	"github.com/usher/usher/internal/ui"
	"github.com/usher/usher/state"
)

// Options holds the parts of a server that the API speaks for.
type Options struct {
	Server  *server.Server
	Node    *cluster.Node
	Plugins *pluginhost.Host
	Shares  *shares.Log
	Config  *config.Config
	Logger  hclog.Logger
	// Audit may be nil.
	Audit *audit.Log
	// Metrics serves /v1/metrics.
	Metrics http.Handler
}

type handler struct {
	Options
	store  *state.Store
	guard  *guard
	router *router
	events *eventLog
	load   *load
	// dashboard needs no token: it is the same few files for everyone.
	dashboard http.Handler
}

// New returns the API. Blocking queries and streams end with their requests' contexts.
func New(options Options) http.Handler {
	h := &handler{Options: options, store: options.Server.Store(), guard: newGuard(options.Config), router: newRouter()}
	h.events, h.load = newEventLog(h.store), newLoad(options.Config.Limits)
	h.dashboard = ui.New(ui.Settings{NeedsToken: options.Config.ACL.Enabled})
	for _, route := range routes {
		h.router.add(route.method, route.pattern, h.endpoint(&route))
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
	if ui.Claims(r.URL.Path) {
		h.dashboard.ServeHTTP(w, r)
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

func (h *handler) endpoint(route *route) http.Handler {
	wildcard := parsePattern(route.pattern)
	var serve http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := newRequest(w, r, wildcard)
		var answer any
		if err == nil {
			request.pace.readers = h.load.readers
			defer request.pace.yield()
			before := h.store.View()
			answer, err = h.run(request, route)
			h.audit(request, route, before, err)
		}
		if err != nil {
			h.fail(w, r, err)
			return
		}
		h.respond(request, answer)
	})
	switch route.place {
	case leader:
		serve = h.Node.Forward(serve)
	case leaderAlways:
		serve = neverStale(h.Node.Forward(serve))
	case leaderOnce:
		serve = h.Node.ForwardOnce(serve)
	}
	// Forwarding keeps the body in memory, so the limits come first.
	return h.admit(route, serve)
}

// run is the one way to a route's handler.
func (h *handler) run(r *request, route *route) (any, error) {
	if err := h.authorize(r, route); err != nil {
		return nil, err
	}
	r.Request = r.WithContext(server.As(r.Context(), r.caller()))
	switch {
	case route.access == submitJobs:
		return h.shedding(r, route)
	case route.method == get && r.token != nil:
		return h.readWhileValid(r, route)
	}
	return route.handle(h, r)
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

// id is the caller's own: nobody can fetch, or forestall, the answer to another's request.
func (r *request) id() string {
	id := r.Header.Get(api.RequestIDHeader)
	if id == "" {
		return ""
	}
	return cmp.Or(r.token.GetId(), r.owner.GetName()) + ":" + id
}
