package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/ctxtime"
)

// failover elects a new leader as soon as the old one is known to be dead.
type failover struct {
	node *Node
	// orphaned counts the watches that have given the leader up.
	orphaned atomic.Int32
}

// Timeouts short enough for a quick failover also depose a leader that is only
// busy, or whose followers are. So they stay long, and failures are noticed without them.
const (
	probeInterval = 5 * time.Millisecond
	// minSilence is twice the longest gap between heartbeats at the default timeout.
	minSilence = 400 * time.Millisecond
)

// watchForLeadersDeath relies on the kernel of a process that dies, which closes its streams and refuses new ones.
func (f *failover) watchForLeadersDeath() {
	for hangup := f.node.streams.hangups.Wait(); ; {
		select {
		case <-hangup:
		case <-f.node.ctx.Done():
			return
		}
		hangup = f.node.streams.hangups.Wait()
		if leader := f.node.leader(); leader.ID != "" && leader.ID != f.node.id {
			ctx, cancel := context.WithTimeout(f.node.ctx, f.node.opts.HeartbeatTimeout)
			if f.refusesCalls(ctx, leader) {
				f.replace(ctx, leader)
			}
			cancel()
		}
	}
}

// watchForLeadersSilence notices a leader that is frozen, cut off or without power.
func (f *failover) watchForLeadersSilence() {
	beat := max(f.node.opts.HeartbeatTimeout*2/5, minSilence) / silentBeats
	// The gaps of a leader are remembered even if raft gives it up for a while.
	var watched peer
	var silent silence
	for f.node.ctx.Err() == nil {
		if leader := f.node.leader(); leader.ID != "" && leader.ID != f.node.id {
			if leader != watched {
				watched, silent = leader, silence{}
			}
			f.watch(leader, &silent, beat)
		} else {
			f.node.while(f.node.ctx, func() bool { return f.node.leader() == leader })
		}
	}
}

// watch counts beats for as long as another server leads.
func (f *failover) watch(leader peer, silent *silence, beat time.Duration) {
	var heardAt time.Time
	for ctxtime.Sleep(f.node.ctx, beat) && f.node.leader() == leader {
		last := f.node.raft.LastContact()
		if silent.beat(!last.Equal(heardAt)) {
			f.node.logger.Warn("the leader has gone silent", "name", f.node.nameOf(leader.ID), "for", time.Since(last).Round(time.Millisecond))
			ctx, cancel := context.WithTimeout(f.node.ctx, f.node.opts.HeartbeatTimeout)
			f.replace(ctx, leader)
			cancel()
		}
		heardAt = last
	}
}

// refusesCalls tries again after other errors, since a dying process resets connections first.
func (f *failover) refusesCalls(ctx context.Context, server peer) bool {
	for {
		_, err := f.node.discovery.hello(ctx, server.Address)
		if errors.Is(err, syscall.ECONNREFUSED) {
			return true
		}
		if err == nil || !ctxtime.Sleep(ctx, probeInterval) {
			return false
		}
	}
}

// replace starts an election if a majority has found the leader dead and this
// server has the best log of those that answer, so that the vote is neither split nor lost.
// A wrong guess costs time and nothing else: raft's rules still decide.
func (f *failover) replace(ctx context.Context, dead peer) {
	heardAt := f.node.raft.LastContact()
	// The leader's last entries may be on their way to the disk, and logs that grow
	// while they are compared split the vote. Raft refuses this call once it is free.
	_ = f.node.await(ctx, f.node.raft.VerifyLeader())
	f.orphaned.Add(1)
	defer f.orphaned.Add(-1)
	for f.node.isVoter(f.node.id) && !f.node.operator.leaving.Load() {
		// A better placed voter that has yet to notice counts too, or both might stand.
		rivals := slices.DeleteFunc(append(f.node.discovery.greetVoters(ctx, dead.ID), f.node.discovery.status()), func(s status) bool { return s.Leaving })
		orphans := slices.DeleteFunc(slices.Clone(rivals), func(s status) bool { return !s.Orphaned })
		if leader := f.node.leader().ID; leader != "" && leader != dead.ID {
			return
		}
		// A leader that is heard again lives, unless its port is closed and those were its last words.
		if !f.node.raft.LastContact().Equal(heardAt) && !f.refusesCalls(ctx, dead) {
			return
		}
		if len(orphans) > len(f.node.voters())/2 && slices.MaxFunc(rivals, byLog).ID == f.node.id {
			f.campaign()
			// The others stay orphans meanwhile, and one takes over if its log has grown since it answered.
			ctxtime.Sleep(ctx, 20*probeInterval)
		}
		if !ctxtime.Sleep(ctx, probeInterval) {
			return
		}
	}
}

func byLog(a, b status) int {
	return cmp.Or(cmp.Compare(a.LastTerm, b.LastTerm), cmp.Compare(a.LastIndex, b.LastIndex), byID(a, b))
}

// campaign starts an election now, by sending this server the message that a leader sends to its successor.
func (f *failover) campaign() {
	if f.node.raft.State() != raft.Follower {
		return
	}
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(f.node.id), Addr: []byte(f.node.address)}}
	// If this fails, the timeout starts the election.
	_ = f.node.transport.TimeoutNow(raft.ServerID(f.node.id), raft.ServerAddress(f.node.address), request, &raft.TimeoutNowResponse{})
}

// electEarly spares a lone server, and a cluster that has just formed, the wait
// for a leader that cannot exist. The first founder stands once the others have joined.
func (f *failover) electEarly() {
	voters := f.node.voters()
	if len(voters) == 0 || voters[0].ID != f.node.id {
		return
	}
	ctx, cancel := context.WithTimeout(f.node.ctx, f.node.opts.HeartbeatTimeout)
	defer cancel()
	for {
		joined := slices.DeleteFunc(f.node.discovery.greetVoters(ctx), func(s status) bool { return s.ClusterID == "" })
		if len(voters) > 1 && f.node.raft.CurrentTerm() > 1 {
			return
		}
		if len(joined) == len(voters)-1 {
			f.campaign()
			return
		}
		if !ctxtime.Sleep(ctx, 4*probeInterval) {
			return
		}
	}
}
