package httpapi

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// This file says who a caller is. With tokens off, the kernel does.

// callerHeader tells the leader whom the first server found at the other end.
const callerHeader = "X-Usher-Caller"

// localCaller is an account of the machine, and what it may do with tokens off.
type localCaller struct {
	owner     *state.Owner
	maySubmit bool
	// header is the same, as callerHeader holds it.
	header string
}

// connection remembers its caller, since a socket never changes hands.
type connection struct {
	net.Conn
	caller atomic.Pointer[localCaller]
}

type connectionKey struct{}

// WithConnection is for the ConnContext of the server that serves the API.
func WithConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, &connection{Conn: conn})
}

func unidentified(why any) error {
	return denied(`this server cannot tell which account is calling: %v. Turn tokens on: put acl { enabled = true } in every server's config, `+
		`restart them, and run "usher acl bootstrap"`, why)
}

// identify returns nil for another server that asks on its own account.
func identify(r *http.Request) (*localCaller, error) {
	if cluster.FromPeer(r) {
		fields, err := url.ParseQuery(r.Header.Get(callerHeader))
		if err != nil || len(fields) == 0 {
			return nil, err
		}
		owner := &state.Owner{Name: fields.Get("name"), Account: fields.Get("name"), Group: fields.Get("group"), Admin: fields.Get("admin") == "true"}
		return &localCaller{owner: owner, maySubmit: fields.Get("submit") == "true"}, nil
	}
	conn, ok := r.Context().Value(connectionKey{}).(*connection)
	if !ok {
		return nil, unidentified("the request came over no connection")
	}
	if known := conn.caller.Load(); known != nil {
		return known, nil
	}
	peer, err := account.Peer(conn.Conn)
	if err != nil {
		return nil, unidentified(err)
	}
	// A server that is not root can run tasks only as itself, so it takes them from nobody else.
	self := account.Self().UID
	caller := &localCaller{
		owner:     &state.Owner{Name: peer.Name, Account: peer.Name, Group: peer.Group, Admin: peer.UID == self || peer.UID == 0},
		maySubmit: peer.UID == self || self == 0,
	}
	caller.header = url.Values{
		"name": {peer.Name}, "group": {peer.Group}, "admin": {strconv.FormatBool(caller.owner.Admin)}, "submit": {strconv.FormatBool(caller.maySubmit)},
	}.Encode()
	conn.caller.Store(caller)
	return caller, nil
}

// check refuses a route that the account may not use.
func (c *localCaller) check(route *route) error {
	switch server := account.Self().Name; {
	case route.needs == submitJobs && !c.maySubmit, route.needs == writeJobs && !c.maySubmit && !c.owner.Admin:
		return denied("this server runs as %s and takes jobs from that account alone, not from %s. "+
			"To share it, run it as root, or turn tokens on with acl { enabled = true }", server, c.owner.Name)
	case route.needs >= adminQueue && !c.owner.Admin:
		return denied("only %s administers this server, not %s: use that account, or turn tokens on with acl { enabled = true }", server, c.owner.Name)
	}
	return nil
}

// checkBootstrapper keeps the first admin token from this machine's other accounts, and so from their tasks.
func checkBootstrapper(r *http.Request) error {
	conn, ok := r.Context().Value(connectionKey{}).(*connection)
	if ok && account.CheckCaller(conn.Conn) == nil {
		return nil
	}
	return denied("on the server's own machine, only root or the server's account may take the first token: run this with sudo")
}

// ownerOf returns who a token's jobs belong to.
func ownerOf(token *state.Token) *state.Owner {
	owner := &state.Owner{Name: token.User, Account: token.User, Admin: access.Caller{Token: token}.IsAdmin()}
	if token.User == "" {
		owner.Name = "token:" + cmp.Or(token.Name, token.Id)
	} else if found, err := account.Cached(token.User); err == nil {
		owner.Group = found.Group
	}
	return owner
}
