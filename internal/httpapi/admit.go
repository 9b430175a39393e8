package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/state"
)

// gatekeeper decides whether a request is served, and records it in the audit log.
type gatekeeper struct {
	config   *config.Config
	store    *state.Store
	node     *cluster.Node
	load     *load
	auditLog *audit.Log
	logger   hclog.Logger
}

// admit stands at the server that a client speaks to, and turns away what it
// can before a body is read or a request forwarded.
func (g *gatekeeper) admit(route *route, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cluster.FromPeer(r) {
			next.ServeHTTP(w, r)
			return
		}
		r.Header.Set(clientHeader, r.RemoteAddr)
		err := g.admitCaller(r, route)
		if err == nil && route.place == atLeaderOnce && r.ContentLength != 0 {
			r = r.WithContext(r.Context()) // In a copy, so that net/http holds back no refusal.
			r.Body = upload{r.Body, http.NewResponseController(w)}
		} else if err == nil && r.ContentLength != 0 {
			var reserved int64
			reserved, err = g.admitBody(w, r, route)
			defer g.load.bodies.Release(reserved)
		}
		if err != nil {
			drain(w, r)
			fail(g.logger, w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (g *gatekeeper) admitCaller(r *http.Request, route *route) error {
	r.Header.Del(callerHeader)
	if route.pattern == bootstrapPath {
		return checkBootstrapper(r)
	} else if route.needs == public {
		return nil
	}
	if !g.needsToken(r, route) {
		caller, err := identify(r)
		if err == nil {
			r.Header.Set(callerHeader, caller.header)
		}
		return err
	}
	r.Header.Set(needsTokenHeader, "true")
	token, unsure, err := g.authenticate(r, 0)
	switch {
	case err == nil && !g.load.rates.allow(token.Id, g.config.Limits.RequestsPerSecond, time.Now()):
		return overloaded("the token is over the limit of %d requests a second (requests_per_second): slow down", g.config.Limits.RequestsPerSecond)
	case !unsure:
		return err
	case !g.load.rates.allow("", unknownTokensPerSecond, time.Now()):
		return overloaded("this server does not know the token, and is over the limit of %d such requests a second: try again", unknownTokensPerSecond)
	case r.ContentLength < 0 || r.ContentLength > smallBody:
		_, _, err = g.authenticate(r, tokenLag)
		return err
	}
	return nil // The token may be new: the server that answers will decide.
}

// admitBody bounds a body's size, and returns how much of the room for large ones it has taken.
func (g *gatekeeper) admitBody(w http.ResponseWriter, r *http.Request, route *route) (reserved int64, err error) {
	var body io.ReadCloser = timedBody{r.Body, g.config.Limits.RequestTimeout}
	size := r.ContentLength
	if size < 0 {
		start, err := io.ReadAll(io.LimitReader(body, smallBody+1))
		if err != nil {
			return 0, invalid("cannot read the request's body: %v", err)
		}
		body = http.MaxBytesReader(w, io.NopCloser(io.MultiReader(bytes.NewReader(start), body)), maxBody)
		if size = int64(len(start)); size > smallBody {
			size = maxBody
		}
	}
	switch {
	case size <= smallBody:
		size = 0
	case size > maxBody:
		return 0, errBodyTooLarge
	case route.needs == public:
		return 0, refuse(http.StatusRequestEntityTooLarge, "the request's body is over this route's limit of %d KiB: send a smaller one", smallBody>>10)
	case !g.load.bodies.TryAcquire(size):
		return 0, overloaded("the server is at its limit of %d MiB of large requests at once: try again", maxLargeBodies>>20)
	}
	// Only now: net/http holds a refusal back until it has read a body that is not its own.
	r.Body = body
	return size, nil
}

// drainTime keeps a refusal quick, however slowly the rest of its request comes.
const drainTime = 500 * time.Millisecond

// drain reads on for a moment, or a client that is still sending would see a broken connection, and not the reason.
func drain(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength > 0 && r.ContentLength <= maxDiscarded && r.Header.Get("Expect") == "" {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(drainTime))
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

// timedBody names the limit that a slow client has met.
type timedBody struct {
	io.ReadCloser
	limit time.Duration
}

func (b timedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = invalid("it did not arrive within the limit of %v (request_timeout): send it faster, or raise the limit", b.limit)
	}
	return n, err
}

// upload is a snapshot's body. It has no deadline as a whole, since it is read only as fast as it is restored.
type upload struct {
	io.ReadCloser
	control *http.ResponseController
}

func (u upload) Read(into []byte) (int, error) {
	_ = u.control.SetReadDeadline(time.Now().Add(stallTimeout)) // If that fails, the usual deadline stands.
	n, err := u.ReadCloser.Read(into)
	if errors.Is(err, io.EOF) {
		_ = u.control.SetReadDeadline(time.Time{}) // It would end the request's context.
	}
	return n, err
}
