package httpapi

import (
	"cmp"
	"io"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/httpapi/convert"
)

func (h *handler) raftConfiguration(r *request) (any, error) {
	answer := &nomad.RaftConfiguration{Servers: []*nomad.RaftServer{}, Index: h.store.View().Header().Index}
	for _, member := range h.Node.Members() {
		answer.Servers = append(answer.Servers, &nomad.RaftServer{
			ID: member.ID, Node: member.Name, Address: member.Address, Leader: member.Leader, Voter: member.Voter, RaftProtocol: convert.RaftProtocol,
		})
	}
	h.describeRead(r, answer.Index)
	return answer, nil
}

// peer returns the server that a request names. Either parameter takes a name, an ID or an address.
func (r *request) peer() string { return cmp.Or(r.param("id"), r.param("address")) }

func (h *handler) removePeer(r *request) (any, error) {
	if r.peer() == "" {
		return nil, invalid("name the server to remove with id= or address=")
	}
	return nil, h.Node.RemovePeer(r.Context(), r.peer())
}

func (h *handler) transferLeadership(r *request) (any, error) {
	if err := h.Node.TransferLeadership(r.Context(), r.peer()); err != nil {
		return nil, err
	}
	type server struct{ ID, Address string }
	self := h.Node.Self()
	answer := struct {
		From, To server
		Noop     bool
	}{From: server{self.ID, self.Address}, Noop: self.Leader}
	for _, member := range h.Node.Members() {
		if member.Leader {
			answer.To = server{member.ID, member.Address}
		}
	}
	return answer, nil
}

func (h *handler) saveSnapshot(r *request) (any, error) {
	snapshot, err := h.Node.Snapshot()
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	h.describeRead(r, snapshot.Index)
	header := r.w.Header()
	header.Set("Content-Type", "application/gzip")
	header.Set("Content-Length", strconv.FormatInt(snapshot.Size, 10))
	header.Set("Digest", snapshot.Digest)
	_, _ = io.Copy(r.w, snapshot) // The length and the digest tell the client of a short answer.
	return nil, nil
}

func (h *handler) restoreSnapshot(r *request) (any, error) {
	if err := h.Node.Restore(r.Context(), r.Body); err != nil {
		return nil, err
	}
	r.setIndex(h.store.View().Header().Index)
	return nil, nil
}
