package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/usher/usher/internal/lib/ctxtime"
)

// serveHere makes one attempt at a request on this server, as the leader.
func (f *Forwarder) serveHere(w http.ResponseWriter, r *http.Request, next http.Handler) error {
	s := f.node.currentSpell()
	if s == nil && f.node.leader().ID == f.node.id {
		return errCatchingUp
	} else if s == nil {
		return ErrNotLeader
	}
	if isRead(r) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if err := f.node.VerifyRead(ctx); err != nil {
			return err
		}
		// A blocking query moves to the new leader, and a stream ends.
		defer context.AfterFunc(s.ctx, cancel)()
		r = r.WithContext(ctx)
	}
	out := &tentativeWriter{to: w, header: maps.Clone(w.Header()), check: func(status int) error {
		switch {
		case isRead(r) && s.ctx.Err() != nil:
			return ErrNotLeader
		case status == http.StatusServiceUnavailable, status >= 500 && f.node.currentSpell() != s:
			return errDeclined
		case status >= 400 && !isRead(r) && f.node.VerifyRead(r.Context()) != nil:
			return ErrNotLeader // The refusal may rest on a deposed leader's state.
		}
		return nil
	}}
	next.ServeHTTP(out, r)
	if out.flushed && isRead(r) && s.ctx.Err() != nil {
		panic(http.ErrAbortHandler) // The stream was cut short, and must not seem to have ended.
	}
	out.WriteHeader(http.StatusOK)
	if errors.Is(out.withheld, errDeclined) {
		return kindError{errDeclined, string(bytes.TrimSpace(out.reason))}
	}
	return out.withheld
}

// errDeclined is the kind of a handler's own 503, whose text is kept in case no later attempt does better.
var errDeclined = errors.New("declined")

// tentativeWriter passes an answer on unless check, told its status, withholds it.
type tentativeWriter struct {
	to       http.ResponseWriter
	header   http.Header
	check    func(status int) error
	checked  bool
	flushed  bool
	withheld error
	reason   []byte
}

func (w *tentativeWriter) Header() http.Header { return w.header }

func (w *tentativeWriter) WriteHeader(status int) {
	if w.checked {
		return
	}
	w.checked = true
	if w.withheld = w.check(status); w.withheld == nil {
		maps.Copy(w.to.Header(), w.header)
		w.header = w.to.Header() // For trailers.
		w.to.WriteHeader(status)
	}
}

func (w *tentativeWriter) Write(data []byte) (int, error) {
	if w.WriteHeader(http.StatusOK); w.withheld == nil {
		return w.to.Write(data)
	}
	w.reason = append(w.reason, data[:min(len(data), maxReason-len(w.reason))]...)
	return len(data), nil
}

func (w *tentativeWriter) Flush() {
	if w.WriteHeader(http.StatusOK); w.withheld == nil {
		w.flushed = true
		_ = http.NewResponseController(w.to).Flush() // The next write fails too.
	}
}

// Unwrap lets a handler set deadlines.
func (w *tentativeWriter) Unwrap() http.ResponseWriter { return w.to }

const (
	maxReason = 4096
	// heldAnswer is the size up to which an answer is read whole before any is
	// passed on, so that a leader's death halfway through can still be retried.
	heldAnswer = 1 << 20
)

// proxy makes one attempt at a request on another server. If that one is
// deposed, it has grace to start its answer: in a handover it is well, and will.
func (f *Forwarder) proxy(leader peer, grace time.Duration, w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	answering := make(chan struct{})
	go f.abandonIfDeposed(ctx, cancel, leader, grace, answering)

	request := r.Clone(ctx)
	request.Close = false
	for _, hop := range []string{"Connection", "Upgrade", "Expect", "Te"} {
		request.Header.Del(hop)
	}
	request.Header.Set(termHeader, strconv.FormatUint(f.node.raft.CurrentTerm(), 10))
	f.node.port.addressTo(leader, request)
	response, err := f.node.port.client.Transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the leader, %s at %s, does not answer: %w", f.node.nameOf(leader.ID), leader.Address, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusMisdirectedRequest {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, maxReason)) // The kind says enough without it.
		return errorOfKind(response.Header.Get(kindHeader), string(bytes.TrimSpace(reason)))
	}
	var held []byte
	if 0 < response.ContentLength && response.ContentLength <= heldAnswer {
		if held, err = io.ReadAll(response.Body); err != nil {
			return fmt.Errorf("the leader, %s at %s, broke off: %w", f.node.nameOf(leader.ID), leader.Address, err)
		}
	}
	close(answering)
	response.Header.Del("Connection")
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	if held != nil {
		_, _ = w.Write(held) // A client that has gone needs no answer.
		return nil
	}
	stream := flushingWriter{w}
	if _, err = stream.Write(nil); err == nil {
		_, err = io.Copy(stream, response.Body)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // net/http's way to keep half an answer from passing for a whole one.
	}
	return nil
}

// abandonIfDeposed frees a request from a leader that is frozen or cut off,
// and so will never fail it. An answer that has begun gets time to finish.
func (f *Forwarder) abandonIfDeposed(ctx context.Context, abandon func(), leader peer, grace time.Duration, answering <-chan struct{}) {
	defer abandon()
	if !f.node.while(ctx, func() bool { return f.node.leader() == leader }) {
		return
	}
	ctxtime.Sleep(ctx, grace)
	select {
	case <-answering:
		ctxtime.Sleep(ctx, f.node.opts.patience())
	default:
	}
}

type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Write(data []byte) (int, error) {
	written, err := w.ResponseWriter.Write(data)
	_ = http.NewResponseController(w.ResponseWriter).Flush() // Not every writer can, and a broken one fails the next write.
	return written, err
}
