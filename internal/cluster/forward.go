package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/pause"
)

const (
	maxRequestID = 128
	// termHeader keeps a request that was held up on its way from being served in a later term.
	termHeader = "X-Usher-Term"
	// repeatHeader marks a write that an earlier attempt may have applied.
	repeatHeader = "X-Usher-Repeat"
	// maxKeptBody is far above any limit of the routes. A body is kept in order to send it again.
	maxKeptBody   = 64 << 20
	retryInterval = 20 * time.Millisecond
	// catchUpPatience is how long a request waits for a leader that is applying
	// its log. It is well inside state.ReceiptLifetime.
	catchUpPatience = time.Minute
)

var errCatchingUp = fmt.Errorf("%w yet: it is still applying its log", ErrNotLeader)

// Forward has next serve each request on the leader, except for reads with
// ?stale, which it serves here. A read sees every write acknowledged before it.
//
// A write gets an api.RequestIDHeader, unless it has one, which next must put in its
// command. A request is then tried again, for a few seconds, if the leader
// changes, cannot be reached or answers 503.
func (n *Node) Forward(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isRead(r) && isStale(r) {
			next.ServeHTTP(w, r)
			return
		}
		if FromPeer(r) {
			n.serveForwarded(w, r, next)
			return
		}
		if id := r.Header.Get(api.RequestIDHeader); len(id) > maxRequestID {
			http.Error(w, fmt.Sprintf("%s is longer than %d bytes", api.RequestIDHeader, maxRequestID), http.StatusBadRequest)
			return
		} else if id == "" && !isRead(r) {
			r.Header.Set(api.RequestIDHeader, uuid.NewString())
		}
		body, ok := keepBody(w, r)
		if !ok {
			return
		}
		r.Header.Del(repeatHeader)
		err := n.persist(r.Context(), !isRead(r), func(leader peer) error {
			setBody(r, body)
			err := n.serveOn(leader, w, r, next)
			if err != nil && !errors.Is(err, ErrNotLeader) {
				r.Header.Set(repeatHeader, "true")
			}
			return err
		})
		if err != nil {
			unavailable(w, err)
		}
	})
}

// ForwardOnce is Forward for a request that is too large to keep, or not safe
// to repeat. It waits for a leader, and tries once.
func (n *Node) ForwardOnce(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var leader peer
		err := n.persist(r.Context(), false, func(found peer) error {
			if leader = found; leader.ID == n.id && !n.IsLeader() {
				return errCatchingUp
			}
			return nil
		})
		if err == nil && (leader.ID == n.id || FromPeer(r)) {
			next.ServeHTTP(w, r)
			return
		} else if err == nil {
			err = n.proxy(leader, n.opts.patience(), w, r)
		}
		if err != nil {
			unavailable(w, err)
		}
	})
}

// IsRepeat reports whether Forward is trying a request again that may have been applied.
// To shed it would tell the client that nothing was done.
func IsRepeat(r *http.Request) bool { return r.Header.Get(repeatHeader) != "" }

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func isStale(r *http.Request) bool {
	query := r.URL.Query()
	stale, _ := strconv.ParseBool(query.Get("stale"))
	return stale || query.Has("stale") && query.Get("stale") == ""
}

func keepBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	if r.Body == nil || r.Body == http.NoBody {
		return nil, true
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxKeptBody)
	body, err := ReadBody(r)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		http.Error(w, fmt.Sprintf("the request's body is larger than the limit of %d bytes", tooLarge.Limit), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "the request's body cannot be read: "+err.Error(), http.StatusBadRequest)
	}
	return body, err == nil
}

func unavailable(w http.ResponseWriter, err error) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, err.Error(), http.StatusServiceUnavailable)
}

// persist calls try with each leader in turn, until it succeeds or patience runs out.
func (n *Node) persist(ctx context.Context, write bool, try func(leader peer) error) error {
	started, sent := time.Now(), false
	for {
		changed := n.changed.wait()
		var err error
		if leader := n.leader(); leader.ID != "" {
			tried := time.Now()
			if err = try(leader); err == nil {
				return nil
			}
			sent = sent || !errors.Is(err, ErrNotLeader)
			if !write && n.leader() != leader && time.Since(tried) > n.opts.HeartbeatTimeout {
				started = time.Now() // A blocking query spent that time as it meant to.
			}
		}
		if err := n.giveUp(time.Since(started), err); err != nil {
			if write && sent {
				return fmt.Errorf("%w; %w", err, ErrOutcomeUnknown)
			}
			return err
		}
		if !pause.Unless(ctx, retryInterval, changed) {
			return ctx.Err()
		}
	}
}

// giveUp returns the error to end with, or nil if more waiting may help. last is nil if there was no leader to try.
func (n *Node) giveUp(waited time.Duration, last error) error {
	switch {
	case n.ctx.Err() != nil:
		return fmt.Errorf("%w: it is stopping", ErrNotLeader)
	case errors.Is(last, errCatchingUp) && waited < catchUpPatience:
		return nil
	case last != nil && waited > n.opts.patience():
		return last
	case last == nil && (waited > n.opts.patience() || waited > n.opts.HeartbeatTimeout && errors.Is(n.notLeading(), ErrNoQuorum)):
		return n.noQuorum()
	}
	return nil
}

// serveOn makes one attempt. If it fails, nothing has been written to w.
func (n *Node) serveOn(leader peer, w http.ResponseWriter, r *http.Request, next http.Handler) error {
	if leader.ID == n.id {
		return n.serveHere(w, r, next)
	}
	return n.proxy(leader, n.opts.HeartbeatTimeout/10, w, r)
}

// serveForwarded never forwards again: the first server does the retrying.
func (n *Node) serveForwarded(w http.ResponseWriter, r *http.Request, next http.Handler) {
	err := ErrNotLeader
	if term, _ := strconv.ParseUint(r.Header.Get(termHeader), 10, 64); n.leadsIn(term) {
		err = n.serveHere(w, r, next)
	}
	if err != nil {
		w.Header().Set(kindHeader, kindOf(err))
		unavailable(w, err)
	}
}
