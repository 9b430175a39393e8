// Package httpapi serves usher's HTTP API: the batch part of Nomad's, in
// Nomad's types, and usher's own routes, in those of package api.
//
// routes.go lists every route. Each resource has a file of handlers, and
// package convert turns state's rows into what goes over the wire.
package httpapi

import (
	"net/http"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/internal/httpapi/ui"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/state"
)

// Options holds the parts of a server that the API speaks for.
type Options struct {
	Server  *leader.Server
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

// handler takes a request through the guard and the gatekeeper to its route.
type handler struct {
	*gatekeeper
	guard  *guard
	router *router
	// dashboard needs no token: it is the same few files for everyone.
	dashboard http.Handler
}

// New returns the API. Blocking queries and streams end with their requests' contexts.
func New(o Options) http.Handler {
	h := &handler{
		gatekeeper: &gatekeeper{o.Config, o.Server.Store(), o.Node, newLoad(o.Config.Limits), o.Audit, o.Logger},
		guard:      newGuard(o.Config), router: newRouter(), dashboard: ui.New(ui.Settings{NeedsToken: o.Config.ACL.Enabled}),
	}
	for _, route := range routesOf(o, h.load, newEventLog(h.store), openSessions(o)) {
		h.router.add(route.method, route.pattern, h.endpoint(&route))
	}
	// The server that a client spoke to has checked Host and Origin.
	h.node.Forwarder().ServePeers(http.HandlerFunc(h.dispatch))
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Users' text is in most answers, and no browser may take it for a page.
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := h.guard.check(r); err != nil {
		fail(h.logger, w, r, err)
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
		fail(h.logger, w, r, err)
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
			request.store, request.node, request.pace.readers = h.store, h.node, h.load.readers
			defer request.pace.yield()
			var before *state.View // A read may stream for days, and must not keep a view.
			if route.method != get {
				before = h.store.View()
			}
			answer, err = h.run(request, route)
			h.audit(request, route, before, err)
		}
		if err != nil {
			fail(h.logger, w, r, err)
			return
		}
		request.respond(h.logger, answer)
	})
	switch route.place {
	case atLeader:
		serve = h.node.Forwarder().Forward(serve)
	case atLeaderAlways:
		serve = neverStale(h.node.Forwarder().Forward(serve))
	case atLeaderOnce:
		serve = h.node.Forwarder().ForwardOnce(serve)
	}
	// Forwarding keeps the body in memory, so the limits come first.
	return h.admit(route, serve)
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
