package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/pause"
	"github.com/usher/usher/state"
)

// Leave prepares for Close. A leader hands over to the voter with the best log,
// if one answers. The server goes on forwarding requests, and stays a member.
func (n *Node) Leave(ctx context.Context) error {
	n.leaving.Store(true)
	if n.raft.State() != raft.Leader || len(n.voters()) == 1 {
		return nil
	}
	if err := n.TransferLeadership(ctx, ""); err != nil && n.raft.State() == raft.Leader {
		return fmt.Errorf("leadership was not handed over: %w", err)
	}
	return nil
}

// TransferLeadership hands over to the server with this name, ID or address, or
// to the best placed if that is empty. It returns once another server leads.
func (n *Node) TransferLeadership(ctx context.Context, to string) error {
	ctx, cancel := context.WithTimeout(ctx, n.opts.patience())
	defer cancel()
	if n.raft.State() != raft.Leader {
		return n.notLeading()
	}
	var wanted Member
	if to != "" {
		var err error
		if wanted, err = n.findMember(to); err != nil || wanted.ID == n.id {
			return err
		}
	}
	for term, needed := n.raft.CurrentTerm(), n.raft.LastIndex(); n.raft.State() == raft.Leader; {
		successor, err := n.successor(ctx, wanted)
		if err != nil {
			return err
		}
		// Raft would wait for it too, but refuses writes meanwhile. And a second try at
		// one that is behind can hang, after which this server never takes a write again.
		if successor.LastTerm < term || successor.LastIndex < needed {
			if !pause.For(ctx, retryInterval) {
				return fmt.Errorf("server %s did not catch up in time to take over: %w", successor.Name, ctx.Err())
			}
			continue
		}
		err = n.await(ctx, n.raft.LeadershipTransferToServer(raft.ServerID(successor.ID), raft.ServerAddress(successor.Address)))
		if err != nil && !pause.For(ctx, searchInterval) {
			return fmt.Errorf("server %s did not take over: %w", successor.Name, err)
		}
		needed = n.raft.LastIndex()
	}
	return n.WaitForLeader(ctx)
}

func (n *Node) successor(ctx context.Context, wanted Member) (status, error) {
	if wanted.ID != "" {
		if !wanted.Voter {
			return status{}, kindError{state.ErrConflict, fmt.Sprintf("server %s has no vote yet, so it cannot lead: wait until it has caught up, or name another", wanted.Name)}
		}
		if s, err := n.hello(ctx, wanted.Address); err == nil && s.ID == wanted.ID && !s.Leaving {
			return s, nil
		}
		return status{}, kindError{state.ErrConflict, fmt.Sprintf("server %s is stopping or does not answer, so it cannot lead: start it, or name another", wanted.Name)}
	}
	ready := slices.DeleteFunc(n.greetVoters(ctx), func(s status) bool { return s.Leaving })
	if len(ready) == 0 {
		return status{}, kindError{state.ErrConflict, "no other voter is running that could lead: start one first"}
	}
	return slices.MaxFunc(ready, byLog), nil
}

// RemovePeer takes the stopped server with this name, ID or address out of the cluster.
func (n *Node) RemovePeer(ctx context.Context, which string) error {
	if !n.IsLeader() {
		return n.notLeading()
	}
	member, err := n.findMember(which)
	if err != nil {
		return err
	}
	if s, err := n.hello(ctx, member.Address); member.ID == n.id || err == nil && s.ID == member.ID {
		return kindError{state.ErrConflict, fmt.Sprintf("server %s is running, and would join again at once: stop it first", member.Name)}
	}
	defer n.roster.forget(member.ID)
	return n.commit(ctx, n.raft.RemoveServer(raft.ServerID(member.ID), 0, applyTimeout))
}

func (n *Node) findMember(which string) (Member, error) {
	var found []Member
	var names []string
	for _, member := range n.Members() {
		names = append(names, member.Name)
		if which == member.ID || which == member.Address || which == member.Name {
			found = append(found, member)
		}
	}
	switch len(found) {
	case 0:
		return Member{}, kindError{state.ErrNotFound, fmt.Sprintf("no server has the name, ID or raft address %q; name one of %s", which, strings.Join(names, ", "))}
	case 1:
		return found[0], nil
	default:
		return Member{}, kindError{state.ErrInvalid, fmt.Sprintf("%d servers are called %q: give the ID", len(found), which)}
	}
}

// Health returns nil if this server leads, or follows a leader and has caught up with it.
func (n *Node) Health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, n.silence()/2)
	defer cancel()
	leader := n.leader()
	switch {
	case n.leaving.Load():
		return errors.New("this server is stopping")
	case leader.ID == "":
		return n.noQuorum()
	case leader.ID == n.id && n.IsLeader():
		return nil
	case leader.ID == n.id:
		return errors.New("this server leads, and is still applying its log")
	}
	s, err := n.hello(ctx, leader.Address)
	if err != nil {
		return fmt.Errorf("the leader does not answer: %w", err)
	}
	for n.raft.AppliedIndex() < s.CommitIndex {
		if !pause.For(ctx, probeInterval) {
			return fmt.Errorf("this server is catching up: it has entry %d of %d", n.raft.AppliedIndex(), s.CommitIndex)
		}
	}
	return nil
}
