package httpapi

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"time"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

const (
	// needsTokenHeader has the leader check a forwarded request even if its own config lags behind the sender's.
	needsTokenHeader = "X-Usher-Needs-Token"
	// tokenLag is how long a follower waits to hear of a token that it does not know.
	tokenLag = 750 * time.Millisecond
)

// denied starts with the words by which Nomad's clients know such a refusal.
func denied(format string, args ...any) error {
	return refuse(http.StatusForbidden, "Permission denied: "+format, args...)
}

var errNoToken = denied(`this server needs a token: set USHER_TOKEN, or send it in X-Nomad-Token. "usher acl bootstrap" makes the first`)

func secretOf(r *http.Request) string {
	if secret := r.Header.Get("X-Nomad-Token"); secret != "" {
		return secret
	}
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

// hashSecret needs no salt or stretching, since a secret is random.
func hashSecret(secret string) []byte {
	hash := sha256.Sum256([]byte(secret))
	return hash[:]
}

func (g *gatekeeper) needsToken(r *http.Request, route *route) bool {
	if cluster.FromPeer(r) {
		// Servers ask each other about plugins on their own account.
		return route.needs != public && route.pattern != pluginsPath && (g.config.ACL.Enabled || r.Header.Get(needsTokenHeader) != "")
	}
	return route.needs != public && g.config.ACL.Enabled
}

// authenticate returns the request's token. If this server may only be behind
// the leader, it waits for up to patience, and then says that it is unsure.
func (g *gatekeeper) authenticate(r *http.Request, patience time.Duration) (token *state.Token, unsure bool, err error) {
	secret := secretOf(r)
	if secret == "" {
		return nil, false, errNoToken
	}
	hash := hashSecret(secret)
	for deadline := time.Now().Add(patience); ; {
		view, now := g.store.View(), time.Now()
		token, err = access.FindToken(view, hash, now.UnixNano())
		unsure = err != nil && view.Token(hash) == nil && !g.node.IsLeader()
		if !unsure || !now.Before(deadline) {
			return token, unsure, err
		}
		select {
		case <-view.WatchToken(hash):
		case <-view.Replaced():
		case <-time.After(deadline.Sub(now)):
		}
	}
}

// authorize sets the request's caller, and checks its role. Which jobs it
// reaches is for the state to check in a write, and for the handler in a read.
func (g *gatekeeper) authorize(r *request, route *route) (err error) {
	if route.needs == public {
		return nil
	}
	if !g.needsToken(r.Request, route) {
		caller, err := identify(r.Request)
		if caller == nil {
			return err
		}
		r.owner = caller.owner
		return caller.check(route)
	}
	if r.token, _, err = g.authenticate(r.Request, tokenLag); err != nil {
		return err
	}
	token := r.token
	r.owner = ownerOf(token)
	switch route.needs {
	case readCluster, readJobs:
		return nil
	case submitJobs, writeJobs:
		return needRole(token, state.Token_SUBMIT)
	case adminQueue:
		if token.Role == state.Token_ADMIN && len(token.Namespaces) > 0 {
			return denied("a queue serves every namespace, and the token is for some only")
		} else if token.Role == state.Token_ADMIN {
			return r.caller().CheckQueue(r.queue())
		}
	default:
		if token.Role == state.Token_ADMIN && r.caller().Limited() {
			return denied("this takes an admin token that is not limited to some namespaces or queues")
		}
	}
	return needRole(token, state.Token_ADMIN)
}

func needRole(token *state.Token, role state.Token_Role) error {
	if token.Role < role {
		return denied("this takes the %s role, and the token's is %s", roles[role], roles[token.Role])
	}
	return nil
}

// checkToken returns why the request's token is no good in a view, if that is so.
func (r *request) checkToken(view *state.View) error {
	if r.token == nil {
		return nil
	}
	_, err := access.FindToken(view, r.token.Hash, time.Now().UnixNano())
	return err
}

// whileValid returns a context that ends once the request's token is revoked or expires.
func (g *gatekeeper) whileValid(r *request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	go func() {
		for ctx.Err() == nil {
			view := g.store.View()
			if r.checkToken(view) != nil {
				cancel()
				return
			}
			var expiry <-chan time.Time
			if r.token.ExpireTime != 0 {
				expiry = time.After(time.Until(time.Unix(0, r.token.ExpireTime)))
			}
			select {
			case <-view.WatchToken(r.token.Hash):
			case <-view.Replaced():
			case <-expiry:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

// readWhileValid runs a read, which may block or stream, for as long as its token holds.
func (g *gatekeeper) readWhileValid(r *request, route *route) (any, error) {
	ctx, cancel := g.whileValid(r)
	defer cancel()
	whole := r.Request
	r.Request = r.WithContext(ctx)
	answer, err := route.handle(r)
	r.Request = whole // A list is worked out as it is sent.
	ended := r.checkToken(g.store.View())
	switch {
	case ended == nil:
		return answer, err
	case answer == nil && err == nil:
		// A stream's status has gone out, and it must not seem to have come to its end.
		panic(http.ErrAbortHandler)
	}
	return nil, ended
}

// run is the one way to a route's handler.
func (g *gatekeeper) run(r *request, route *route) (any, error) {
	if err := g.authorize(r, route); err != nil {
		return nil, err
	}
	r.Request = r.WithContext(leader.As(r.Context(), r.caller()))
	switch {
	case route.needs == submitJobs:
		return g.shedding(r, route)
	case route.method == get && r.token != nil:
		return g.readWhileValid(r, route)
	}
	return route.handle(r)
}

// shedding runs a submission if there is room for it. One that may already have been applied waits for room.
func (g *gatekeeper) shedding(r *request, route *route) (any, error) {
	if !g.load.submissions.TryAcquire(1) && (!cluster.IsRepeat(r.Request) || g.load.submissions.Acquire(r.Context(), 1) != nil) {
		return nil, overloaded("the server is at its limit of %d submissions at once (max_submissions_in_flight): try again", g.config.Limits.MaxSubmissionsInFlight)
	}
	defer g.load.submissions.Release(1)
	return route.handle(r)
}
