package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/usher/usher/state"
)

const commandPath = "/cluster/command"

// OnCommand names the function that commits, on the leader, the commands that any server passes to Submit.
func (f *Forwarder) OnCommand(apply ApplyFunc) { f.onCommand.Store(&apply) }

// Submit has the leader apply a command, whichever server that is. It waits out
// an election and applies the command at most once. Errors keep their kinds.
func (f *Forwarder) Submit(ctx context.Context, command *state.Command) (*state.Result, error) {
	if command.RequestId == "" {
		command.RequestId = uuid.NewString()
	}
	body, err := command.MarshalVT()
	if err != nil {
		return nil, err
	}
	var answer recorder
	err = f.persist(ctx, true, func(leader peer) error {
		return answer.record(func() error {
			return f.serveOn(leader, &answer, f.node.port.newPeerRequest(ctx, leader, commandPath, body), http.HandlerFunc(f.serveCommand))
		})
	})
	if err != nil {
		return nil, err
	}
	if answer.status != http.StatusOK {
		return nil, errorOfKind(answer.header.Get(kindHeader), strings.TrimSpace(answer.body.String()))
	}
	result := new(state.Result)
	return result, result.UnmarshalVT(answer.body.Bytes())
}

func (f *Forwarder) serveCommand(w http.ResponseWriter, r *http.Request) {
	answer, err := f.runCommand(r)
	if Unavailable(err) {
		unavailable(w, err)
	} else if err != nil {
		w.Header().Set(kindHeader, kindOf(err))
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	} else {
		_, _ = w.Write(answer) // The caller retries, and gets the receipt.
	}
}

func (f *Forwarder) runCommand(r *http.Request) ([]byte, error) {
	apply := f.onCommand.Load()
	if apply == nil {
		return nil, errCatchingUp
	}
	data, err := io.ReadAll(io.LimitReader(r.Body, maxKeptBody))
	command := new(state.Command)
	if err := errors.Join(err, command.UnmarshalVT(data)); err != nil {
		return nil, err
	}
	result, err := (*apply)(r.Context(), command)
	if err != nil {
		return nil, err
	}
	return result.MarshalVT()
}

// Reply is one server's answer to AskAll.
type Reply struct {
	Server Member
	Status int
	Body   []byte
	// Err is set if the server gave no answer.
	Err error
}

// AskAll sends a request that has no body to the ServePeers handler of every
// member, this one too, and returns the replies by name. The handler can tell
// by FromPeer that it is to answer for its own server; it must not be inside Forward.
func (f *Forwarder) AskAll(r *http.Request) []Reply {
	ctx, cancel := context.WithTimeout(r.Context(), f.node.silence())
	defer cancel()
	members := f.node.Members()
	if len(members) == 0 {
		members = []Member{f.node.Self()}
	}
	replies := make([]Reply, len(members))
	var calls sync.WaitGroup
	for i, member := range members {
		calls.Go(func() {
			replies[i].Server = member
			replies[i].Status, replies[i].Body, replies[i].Err = f.ask(ctx, member, r)
		})
	}
	calls.Wait()
	return replies
}

func (f *Forwarder) ask(ctx context.Context, member Member, r *http.Request) (status int, body []byte, err error) {
	request := r.Clone(context.WithValue(ctx, peerKey{}, true))
	request.Header.Del("Accept-Encoding")
	setBody(request, nil)
	if routes := f.node.port.routes.Load(); member.ID == f.node.id && routes != nil {
		var answer recorder
		err := answer.record(func() error { (*routes).ServeHTTP(&answer, request); return nil })
		return answer.status, answer.body.Bytes(), err
	}
	f.node.port.addressTo(member.peer(), request)
	response, err := f.node.port.client.Transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return response.StatusCode, body, err
}

// recorder keeps the answer to a request that this server made of its own handlers.
type recorder struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (r *recorder) Header() http.Header            { return r.header }
func (r *recorder) WriteHeader(status int)         { r.status = status }
func (r *recorder) Write(data []byte) (int, error) { return r.body.Write(data) }

// record starts afresh, and does what net/http would about an aborted answer.
func (r *recorder) record(serve func() error) (err error) {
	*r = recorder{header: http.Header{}, status: http.StatusOK}
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // It is the panic's very value.
			err = io.ErrUnexpectedEOF
		} else if cause != nil {
			panic(cause)
		}
	}()
	return serve()
}

// ServePeers names the handler for the API requests that other servers pass on.
// They have been through the first server's Host and Origin checks, and would fail this one's.
func (f *Forwarder) ServePeers(routes http.Handler) { f.node.port.routes.Store(&routes) }
