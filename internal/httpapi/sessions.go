package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/httpapi/signouts"
	"github.com/usher/usher/state"
)

// sessions serves the routes by which the dashboard learns who its visitor is, and that they have left. They need no leader.
type sessions struct{ signOuts *signouts.Book }

func openSessions(o Options) *sessions {
	signOuts, err := signouts.Open(o.Config.DataDir)
	if err != nil {
		o.Logger.Warn("earlier sign-outs from the dashboard are forgotten", "error", err)
	}
	return &sessions{signOuts}
}

// peerPatience is how long a visitor waits for a server that is slow.
const peerPatience = time.Second

func (s *sessions) readCaller(r *request) (any, error) {
	caller := &api.Caller{User: r.owner.GetName(), Admin: r.caller().IsAdmin()}
	if r.token == nil {
		local, err := identify(r.Request)
		caller.MayControl = local == nil || local.check(&route{needs: writeJobs}) == nil
		return caller, err
	}
	// This server may have been down when the token was signed out.
	if r.flag("everywhere") {
		for _, reply := range askOthers(r) {
			var theirs api.Caller
			if reply.Status == http.StatusOK && json.Unmarshal(reply.Body, &theirs) == nil {
				if err := s.note(r, theirs.SignedOutAt); err != nil {
					return nil, err
				}
			}
		}
	}
	caller.Token, caller.MayControl, caller.SignedOutAt = tokenOf(r.token), r.token.Role >= state.Token_SUBMIT, s.signOuts.Last(r.token.Id)
	return caller, nil
}

// signOutHeader gives every server the same time for one sign-out.
const signOutHeader = "X-Usher-Signed-Out-At"

func (s *sessions) signOut(r *request) (any, error) {
	if r.token == nil {
		return nil, errTokensOff
	}
	if cluster.FromPeer(r.Request) {
		at, err := time.Parse(time.RFC3339Nano, r.Header.Get(signOutHeader))
		if err != nil {
			return nil, invalid("%s must be a time: %v", signOutHeader, err)
		}
		return nil, s.note(r, at)
	}
	// It must come after the last, even if that was timed by a clock that is ahead.
	at := s.signOuts.Last(r.token.Id).Add(time.Second)
	if now := time.Now().UTC(); now.After(at) {
		at = now
	}
	err := s.note(r, at)
	r.Header.Set(signOutHeader, at.Format(time.RFC3339Nano))
	askOthers(r)
	return nil, err
}

func (s *sessions) note(r *request, at time.Time) error {
	return s.signOuts.Note(r.token.Id, at, func(yield func(string) bool) {
		for token := range r.store.View().Tokens() {
			if !yield(token.Id) {
				return
			}
		}
	})
}

// askOthers repeats a client's request to every server.
func askOthers(r *request) []cluster.Reply {
	if cluster.FromPeer(r.Request) {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), peerPatience)
	defer cancel()
	return r.node.Forwarder().AskAll(r.WithContext(ctx))
}
