package convert

import (
	"net"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/cluster"
)

// The servers of a cluster are all in one region and datacenter, as far as Nomad's tools are told.
const (
	ServersDatacenter = "dc1"
	RaftProtocol      = "3"
)

// Member describes a server as Nomad's gossip would.
func Member(member cluster.Member) *nomad.AgentMember {
	host, port, _ := net.SplitHostPort(member.Address)
	number, _ := strconv.ParseUint(port, 10, 16)
	converted := &nomad.AgentMember{Name: member.Name, Addr: host, Port: uint16(number), Status: "failed", Tags: map[string]string{
		"id": member.ID, "region": nomad.GlobalRegion, "dc": ServersDatacenter, "rpc_addr": host, "port": port, "raft_vsn": RaftProtocol,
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
