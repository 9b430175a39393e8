package cluster

import (
	"io"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

func heartbeat(t *testing.T, from, to *Node, term uint64) {
	request := &raft.AppendEntriesRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(from.id), Addr: []byte(from.address)}, Term: term,
	}
	var response raft.AppendEntriesResponse
	require.NoError(t, from.transport.AppendEntries(raft.ServerID(to.id), raft.ServerAddress(to.address), request, &response))
	require.True(t, response.Success)
}

// pair returns a leader, and a follower with no vote.
func pair(t *testing.T) (leader, follower *Node) {
	noPromotion := func(o *Options) { o.ServerStabilizationTime = time.Hour }
	leader = form(t, 1, patient, noPromotion)[0]
	follower = join(t, "follower", leader, patient, noPromotion)
	eventually(t, "it joins", follower.discovery.settled)
	write(t, leader, "first")
	eventually(t, "it follows", has(follower, "first"))
	return leader, follower
}

// stall keeps raft's main loop waiting for the content of a snapshot, which it then ignores.
func stall(n *Node) (resume func()) {
	content, sender := io.Pipe()
	n.transport.pass(raft.RPC{Reader: content, RespChan: make(chan raft.RPCResponse, 1), Command: &raft.InstallSnapshotRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, SnapshotVersion: raft.SnapshotVersionMax,
	}})
	return func() { sender.Close() }
}

// A frozen leader wakes to find both its successor's heartbeat and a client's write.
func TestADeposedLeaderWritesNothingInItsSuccessorsTerm(t *testing.T) {
	t.Parallel()
	leader, successor := pair(t)
	term, last := leader.raft.CurrentTerm()+1, leader.raft.LastIndex()
	heartbeat(t, successor, leader, term)
	_ = leader.raft.Apply(entries(t, putNamespace("late"))[0].Data, 0).Error()

	for index := last; index <= leader.raft.LastIndex(); index++ {
		var entry raft.Log
		require.NoError(t, leader.disk.log.GetLog(index, &entry))
		require.NotEqual(t, term, entry.Term, "it would pass for the successor's entry %d", index)
	}
}

func TestAFollowerThatIsBusyStillAnswersItsLeadersHeartbeats(t *testing.T) {
	t.Parallel()
	leader, follower := pair(t)
	defer stall(follower)()
	heartbeat(t, leader, follower, leader.raft.CurrentTerm())
}
