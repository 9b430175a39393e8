package cluster

import "github.com/hashicorp/raft"

// In hashicorp/raft a candidate that is sent a snapshot in its own term takes the sender for its leader, and stays
// a candidate. Only a follower ever gives a leader up, and a server that has one votes for no other. So if that
// leader is lost before its next heartbeat, the other two of three servers may never elect one.

// forgetStaleLeader passes such a candidate a heartbeat from nobody. It tries again at the next call if raft is busy.
func (t *transport) forgetStaleLeader() {
	// The state is read last, so that a candidate that wins meanwhile is left alone.
	term, leader := t.node.raft.CurrentTerm(), t.node.leader().ID
	if leader == "" || leader == t.node.id || t.node.raft.State() != raft.Candidate {
		return
	}
	heartbeat := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, Term: term}
	select {
	case t.heartbeats <- raft.RPC{Command: heartbeat, RespChan: make(chan raft.RPCResponse, 1)}:
	default:
	}
}
