package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

// Operator does what people ask of a cluster: handovers, removals, health checks, backups and restores.
type Operator struct {
	node    *Node
	leaving atomic.Bool
}

// Leave prepares for Close. A leader hands over to the voter with the best log,
// if one answers. The server goes on forwarding requests, and stays a member.
func (o *Operator) Leave(ctx context.Context) error {
	o.leaving.Store(true)
	if o.node.raft.State() != raft.Leader || len(o.node.voters()) == 1 {
		return nil
	}
	if err := o.TransferLeadership(ctx, ""); err != nil && o.node.raft.State() == raft.Leader {
		return fmt.Errorf("leadership was not handed over: %w", err)
	}
	return nil
}

// TransferLeadership hands over to the server with this name, ID or address, or
// to the best placed if that is empty. It returns once another server leads.
func (o *Operator) TransferLeadership(ctx context.Context, to string) error {
	ctx, cancel := context.WithTimeout(ctx, o.node.opts.patience())
	defer cancel()
	if o.node.raft.State() != raft.Leader {
		return o.node.notLeading()
	}
	var wanted Member
	if to != "" {
		var err error
		if wanted, err = o.findMember(to); err != nil || wanted.ID == o.node.id {
			return err
		}
	}
	for term, needed := o.node.raft.CurrentTerm(), o.node.raft.LastIndex(); o.node.raft.State() == raft.Leader; {
		successor, err := o.successor(ctx, wanted)
		if err != nil {
			return err
		}
		// Raft would wait for it too, but refuses writes meanwhile. And a second try at
		// one that is behind can hang, after which this server never takes a write again.
		if successor.LastTerm < term || successor.LastIndex < needed {
			if !ctxtime.Sleep(ctx, retryInterval) {
				return fmt.Errorf("server %s did not catch up in time to take over: %w", successor.Name, ctx.Err())
			}
			continue
		}
		err = o.node.await(ctx, o.node.raft.LeadershipTransferToServer(raft.ServerID(successor.ID), raft.ServerAddress(successor.Address)))
		if err != nil && !ctxtime.Sleep(ctx, searchInterval) {
			return fmt.Errorf("server %s did not take over: %w", successor.Name, err)
		}
		needed = o.node.raft.LastIndex()
	}
	return o.node.WaitForLeader(ctx)
}

func (o *Operator) successor(ctx context.Context, wanted Member) (status, error) {
	if wanted.ID != "" {
		if !wanted.Voter {
			return status{}, kindError{state.ErrConflict, fmt.Sprintf("server %s has no vote yet, so it cannot lead: wait until it has caught up, or name another", wanted.Name)}
		}
		if s, err := o.node.discovery.hello(ctx, wanted.Address); err == nil && s.ID == wanted.ID && !s.Leaving {
			return s, nil
		}
		return status{}, kindError{state.ErrConflict, fmt.Sprintf("server %s is stopping or does not answer, so it cannot lead: start it, or name another", wanted.Name)}
	}
	ready := slices.DeleteFunc(o.node.discovery.greetVoters(ctx), func(s status) bool { return s.Leaving })
	if len(ready) == 0 {
		return status{}, kindError{state.ErrConflict, "no other voter is running that could lead: start one first"}
	}
	return slices.MaxFunc(ready, byLog), nil
}

// RemovePeer takes the stopped server with this name, ID or address out of the cluster.
func (o *Operator) RemovePeer(ctx context.Context, which string) error {
	if !o.node.IsLeader() {
		return o.node.notLeading()
	}
	member, err := o.findMember(which)
	if err != nil {
		return err
	}
	if s, err := o.node.discovery.hello(ctx, member.Address); member.ID == o.node.id || err == nil && s.ID == member.ID {
		return kindError{state.ErrConflict, fmt.Sprintf("server %s is running, and would join again at once: stop it first", member.Name)}
	}
	defer o.node.roster.forget(member.ID)
	return o.node.commit(ctx, o.node.raft.RemoveServer(raft.ServerID(member.ID), 0, applyTimeout))
}

func (o *Operator) findMember(which string) (Member, error) {
	var found []Member
	var names []string
	for _, member := range o.node.Members() {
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
func (o *Operator) Health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, o.node.silence()/2)
	defer cancel()
	leader := o.node.leader()
	switch {
	case o.leaving.Load():
		return errors.New("this server is stopping")
	case o.node.disk.log.watchdog.hangs.Load():
		return errDiskHangs
	case leader.ID == "":
		return o.node.noQuorum()
	case leader.ID == o.node.id && o.node.IsLeader():
		return nil
	case leader.ID == o.node.id:
		return errors.New("this server leads, and is still applying its log")
	}
	s, err := o.node.discovery.hello(ctx, leader.Address)
	if err != nil {
		return fmt.Errorf("the leader does not answer: %w", err)
	}
	for o.node.raft.AppliedIndex() < s.CommitIndex {
		if !ctxtime.Sleep(ctx, probeInterval) {
			return fmt.Errorf("this server is catching up: it has entry %d of %d", o.node.raft.AppliedIndex(), s.CommitIndex)
		}
	}
	return nil
}
