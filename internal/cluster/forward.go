package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/ctxtime"
)

// Forwarder takes requests and commands to the leader, whichever server that is.
type Forwarder struct {
	node      *Node
	onCommand atomic.Pointer[ApplyFunc]
}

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
func (f *Forwarder) Forward(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isRead(r) && isStale(r) {
			next.ServeHTTP(w, r)
			return
		}
		if FromPeer(r) {
			f.serveForwarded(w, r, next)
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
		err := f.persist(r.Context(), !isRead(r), func(leader peer) error {
			setBody(r, body)
			err := f.serveOn(leader, w, r, next)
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
func (f *Forwarder) ForwardOnce(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var leader peer
		err := f.persist(r.Context(), false, func(found peer) error {
			if leader = found; leader.ID == f.node.id && !f.node.IsLeader() {
				return errCatchingUp
			}
			return nil
		})
		if err == nil && (leader.ID == f.node.id || FromPeer(r)) {
			next.ServeHTTP(w, r)
			return
		} else if err == nil {
			err = f.proxy(leader, f.node.opts.patience(), w, r)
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
func (f *Forwarder) persist(ctx context.Context, write bool, try func(leader peer) error) error {
	started, sent := time.Now(), false
	for {
		changed := f.node.changed.Wait()
		var err error
		if leader := f.node.leader(); leader.ID == f.node.id && f.node.unfit() {
			err = errDiskHangs
		} else if leader.ID != "" {
			tried := time.Now()
			if err = try(leader); err == nil {
				return nil
			}
			sent = sent || !errors.Is(err, ErrNotLeader)
			if !write && f.node.leader() != leader && time.Since(tried) > f.node.opts.HeartbeatTimeout {
				started = time.Now() // A blocking query spent that time as it meant to.
			}
		}
		if err := f.giveUp(time.Since(started), err); err != nil {
			if write && sent {
				return fmt.Errorf("%w; %w", err, ErrOutcomeUnknown)
			}
			return err
		}
		if !ctxtime.SleepUnless(ctx, retryInterval, changed) {
			return ctx.Err()
		}
	}
}

// giveUp returns the error to end with, or nil if more waiting may help. last is nil if there was no leader to try.
func (f *Forwarder) giveUp(waited time.Duration, last error) error {
	switch {
	case f.node.ctx.Err() != nil:
		return fmt.Errorf("%w: it is stopping", ErrNotLeader)
	case errors.Is(last, errDiskHangs):
		return fmt.Errorf("%w: %w", ErrNotLeader, last) // Raft is stuck in the write, and would never hear of the next leader.
	case errors.Is(last, errCatchingUp) && waited < catchUpPatience:
		return nil
	case last != nil && waited > f.node.opts.patience():
		return last
	case last == nil && (waited > f.node.opts.patience() || waited > f.node.opts.HeartbeatTimeout && errors.Is(f.node.notLeading(), ErrNoQuorum)):
		return f.node.noQuorum()
	}
	return nil
}

// serveOn makes one attempt. If it fails, nothing has been written to w.
func (f *Forwarder) serveOn(leader peer, w http.ResponseWriter, r *http.Request, next http.Handler) error {
	if leader.ID == f.node.id {
		return f.serveHere(w, r, next)
	}
	return f.proxy(leader, f.node.opts.HeartbeatTimeout/10, w, r)
}

// serveForwarded never forwards again: the first server does the retrying.
func (f *Forwarder) serveForwarded(w http.ResponseWriter, r *http.Request, next http.Handler) {
	err := ErrNotLeader
	if term, _ := strconv.ParseUint(r.Header.Get(termHeader), 10, 64); f.node.leadsIn(term) {
		err = f.serveHere(w, r, next)
	}
	if err != nil {
		w.Header().Set(kindHeader, kindOf(err))
		unavailable(w, err)
	}
}
