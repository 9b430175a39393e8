package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/pause"
)

// Timeouts short enough for a quick failover also depose a leader that is only
// busy. So they stay long, and the commonest failure is noticed without them:
// when a process dies, its kernel closes its streams and refuses new ones.
const probeInterval = 5 * time.Millisecond

func (n *Node) watchForLeadersDeath() {
	for hangup := n.streams.hangups.wait(); ; {
		select {
		case <-hangup:
		case <-n.ctx.Done():
			return
		}
		hangup = n.streams.hangups.wait()
		if leader := n.leader(); leader.ID != "" && leader.ID != n.id {
			ctx, cancel := context.WithTimeout(n.ctx, n.opts.HeartbeatTimeout)
			if n.refusesCalls(ctx, leader) {
				n.replace(ctx, leader)
			}
			cancel()
		}
	}
}

// refusesCalls tries again after other errors, since a dying process resets connections first.
func (n *Node) refusesCalls(ctx context.Context, server peer) bool {
	for {
		_, err := n.hello(ctx, server.Address)
		if errors.Is(err, syscall.ECONNREFUSED) {
			return true
		}
		if err == nil || !pause.For(ctx, probeInterval) {
			return false
		}
	}
}

// replace starts an election if a majority has found the leader dead and this
// server has the best log of those that answer, so that the vote is neither split nor lost.
// A wrong guess costs time and nothing else: raft's rules still decide.
func (n *Node) replace(ctx context.Context, dead peer) {
	// The leader's last entries may be on their way to the disk, and logs that grow
	// while they are compared split the vote. Raft refuses this call once it is free.
	_ = n.await(ctx, n.raft.VerifyLeader())
	n.orphaned.Store(true)
	defer n.orphaned.Store(false)
	for n.isVoter(n.id) && !n.leaving.Load() {
		// A better placed voter that has yet to notice counts too, or both might stand.
		rivals := slices.DeleteFunc(append(n.greetVoters(ctx), n.status()), func(s status) bool { return s.Leaving })
		orphans := slices.DeleteFunc(slices.Clone(rivals), func(s status) bool { return !s.Orphaned })
		if leader := n.leader().ID; leader != "" && leader != dead.ID {
			return
		}
		if len(orphans) > len(n.voters())/2 && slices.MaxFunc(rivals, byLog).ID == n.id {
			n.campaign()
			// The others stay orphans meanwhile, and one takes over if its log has grown since it answered.
			pause.For(ctx, 20*probeInterval)
		}
		if !pause.For(ctx, probeInterval) {
			return
		}
	}
}

func byLog(a, b status) int {
	return cmp.Or(cmp.Compare(a.LastTerm, b.LastTerm), cmp.Compare(a.LastIndex, b.LastIndex), byID(a, b))
}

// campaign starts an election now, by sending this server the message that a leader sends to its successor.
func (n *Node) campaign() {
	if n.raft.State() != raft.Follower {
		return
	}
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(n.id), Addr: []byte(n.address)}}
	// If this fails, the timeout starts the election.
	_ = n.transport.TimeoutNow(raft.ServerID(n.id), raft.ServerAddress(n.address), request, &raft.TimeoutNowResponse{})
}

// electEarly spares a lone server, and a cluster that has just formed, the wait
// for a leader that cannot exist. The first founder stands once the others have joined.
func (n *Node) electEarly() {
	voters := n.voters()
	if len(voters) == 0 || voters[0].ID != n.id {
		return
	}
	ctx, cancel := context.WithTimeout(n.ctx, n.opts.HeartbeatTimeout)
	defer cancel()
	for {
		joined := slices.DeleteFunc(n.greetVoters(ctx), func(s status) bool { return s.ClusterID == "" })
		if len(voters) > 1 && n.raft.CurrentTerm() > 1 {
			return
		}
		if len(joined) == len(voters)-1 {
			n.campaign()
			return
		}
		if !pause.For(ctx, 4*probeInterval) {
			return
		}
	}
}
