package httpapi

import (
	"net/http"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/httpapi/convert"
)

func statusLeader(r *request) (any, error) { return r.node.Leader(), nil }

func statusPeers(r *request) (any, error) {
	peers := []string{}
	for _, member := range r.node.Members() {
		if member.Voter {
			peers = append(peers, member.Address)
		}
	}
	return peers, nil
}

// agentHealth fails with 500, as Nomad's does. A 503 would send a client on to ask another server.
func agentHealth(r *request) (any, error) {
	health := &nomad.AgentHealth{Ok: true, Message: "ok"}
	if err := r.node.Operator().Health(r.Context()); err != nil {
		health = &nomad.AgentHealth{Message: err.Error()}
		r.w.Header().Set("Content-Type", "application/json")
		r.w.WriteHeader(http.StatusInternalServerError)
	}
	return &nomad.AgentHealthResponse{Server: health}, nil
}

func agentMembers(r *request) (any, error) {
	answer := &nomad.ServerMembers{ServerName: r.node.Self().Name, ServerRegion: nomad.GlobalRegion, ServerDC: convert.ServersDatacenter}
	members := r.node.Members()
	if len(members) == 0 {
		members = []cluster.Member{r.node.Self()}
	}
	for _, member := range members {
		answer.Members = append(answer.Members, convert.Member(member))
	}
	return answer, nil
}

func agentSelf(r *request) (any, error) {
	self, header := r.node.Self(), r.store.View().Header()
	return &nomad.AgentSelf{
		Config: map[string]any{
			"NodeName": self.Name, "Region": nomad.GlobalRegion, "Datacenter": convert.ServersDatacenter,
			"Version": map[string]string{"Version": self.Version},
			// Or Nomad's CLI prints links into a web UI of Nomad's.
			"UI": map[string]bool{"ShowCLIHints": false},
		},
		Member: *convert.Member(self),
		Stats: map[string]map[string]string{
			"raft":  r.node.Stats(),
			"state": {"cluster_id": header.ClusterId, "epoch": strconv.FormatUint(header.Epoch, 10), "index": strconv.FormatUint(header.Index, 10)},
		},
	}, nil
}
