package httpapi

import (
	"net"
	"net/http"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/cluster"
)

// The servers of a cluster are all in one region and datacenter, as far as Nomad's tools are told.
const (
	serversDatacenter = "dc1"
	raftProtocol      = "3"
)

func (h *handler) statusLeader(*request) (any, error) { return h.Node.Leader(), nil }

func (h *handler) statusPeers(*request) (any, error) {
	peers := []string{}
	for _, member := range h.Node.Members() {
		if member.Voter {
			peers = append(peers, member.Address)
		}
	}
	return peers, nil
}

// agentHealth fails with 500, as Nomad's does. A 503 would send a client on to ask another server.
func (h *handler) agentHealth(r *request) (any, error) {
	health := &nomad.AgentHealth{Ok: true, Message: "ok"}
	if err := h.Node.Health(r.Context()); err != nil {
		health = &nomad.AgentHealth{Message: err.Error()}
		r.w.Header().Set("Content-Type", "application/json")
		r.w.WriteHeader(http.StatusInternalServerError)
	}
	return &nomad.AgentHealthResponse{Server: health}, nil
}

func (h *handler) agentMembers(*request) (any, error) {
	answer := &nomad.ServerMembers{ServerName: h.Node.Self().Name, ServerRegion: nomad.GlobalRegion, ServerDC: serversDatacenter}
	members := h.Node.Members()
	if len(members) == 0 {
		members = []cluster.Member{h.Node.Self()}
	}
	for _, member := range members {
		answer.Members = append(answer.Members, convertMember(member))
	}
	return answer, nil
}

func (h *handler) agentSelf(*request) (any, error) {
	self, header := h.Node.Self(), h.store.View().Header()
	return &nomad.AgentSelf{
		Config: map[string]any{
			"NodeName": self.Name, "Region": nomad.GlobalRegion, "Datacenter": serversDatacenter,
			"Version": map[string]string{"Version": self.Version},
			// Or Nomad's CLI prints links into a web UI of Nomad's.
			"UI": map[string]bool{"ShowCLIHints": false},
		},
		Member: *convertMember(self),
		Stats: map[string]map[string]string{
			"raft":  h.Node.Stats(),
			"state": {"cluster_id": header.ClusterId, "epoch": strconv.FormatUint(header.Epoch, 10), "index": strconv.FormatUint(header.Index, 10)},
		},
	}, nil
}

func convertMember(member cluster.Member) *nomad.AgentMember {
	host, port, _ := net.SplitHostPort(member.Address)
	number, _ := strconv.ParseUint(port, 10, 16)
	converted := &nomad.AgentMember{Name: member.Name, Addr: host, Port: uint16(number), Status: "failed", Tags: map[string]string{
		"id": member.ID, "region": nomad.GlobalRegion, "dc": serversDatacenter, "rpc_addr": host, "port": port, "raft_vsn": raftProtocol,
		"build": member.Version, "http_addr": member.HTTPAddr, "voter": strconv.FormatBool(member.Voter), "leader": strconv.FormatBool(member.Leader),
	}}
	if member.Alive {
		converted.Status = "alive"
	}
	if member.Format > 0 {
		converted.Tags["format"] = strconv.FormatUint(uint64(member.Format), 10)
	}
	return converted
}
