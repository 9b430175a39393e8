package httpapi

import (
	"cmp"
	"io"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/httpapi/convert"
)

func raftConfiguration(r *request) (any, error) {
	answer := &nomad.RaftConfiguration{Servers: []*nomad.RaftServer{}, Index: r.store.View().Header().Index}
	for _, member := range r.node.Members() {
		answer.Servers = append(answer.Servers, &nomad.RaftServer{
			ID: member.ID, Node: member.Name, Address: member.Address, Leader: member.Leader, Voter: member.Voter, RaftProtocol: convert.RaftProtocol,
		})
	}
	r.describeRead(answer.Index)
	return answer, nil
}

// peer returns the server that a request names. Either parameter takes a name, an ID or an address.
func (r *request) peer() string { return cmp.Or(r.param("id"), r.param("address")) }

func removePeer(r *request) (any, error) {
	if r.peer() == "" {
		return nil, invalid("name the server to remove with id= or address=")
	}
	return nil, r.node.Operator().RemovePeer(r.Context(), r.peer())
}

func transferLeadership(r *request) (any, error) {
	if err := r.node.Operator().TransferLeadership(r.Context(), r.peer()); err != nil {
		return nil, err
	}
	type server struct{ ID, Address string }
	self := r.node.Self()
	answer := struct {
		From, To server
		Noop     bool
	}{From: server{self.ID, self.Address}, Noop: self.Leader}
	for _, member := range r.node.Members() {
		if member.Leader {
			answer.To = server{member.ID, member.Address}
		}
	}
	return answer, nil
}

func saveSnapshot(r *request) (any, error) {
	snapshot, err := r.node.Operator().Snapshot()
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	r.describeRead(snapshot.Index)
	header := r.w.Header()
	header.Set("Content-Type", "application/gzip")
	header.Set("Content-Length", strconv.FormatInt(snapshot.Size, 10))
	header.Set("Digest", snapshot.Digest)
	_, _ = io.Copy(r.w, snapshot) // The length and the digest tell the client of a short answer.
	return nil, nil
}

func restoreSnapshot(r *request) (any, error) {
	if err := r.node.Operator().Restore(r.Context(), r.Body); err != nil {
		return nil, err
	}
	r.setIndex(r.store.View().Header().Index)
	return nil, nil
}
