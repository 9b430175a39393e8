package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/state"
)

// applyTimeout only matters when the leader's disk hangs: a leader without a majority steps down far sooner.
const applyTimeout = 30 * time.Second

// ApplyFunc commits a command and returns the state's answer.
type ApplyFunc func(context.Context, *state.Command) (*state.Result, error)

// Apply commits a command on the leader, and returns once a majority has it on
// disk and the store has applied it. Concurrent calls share disk syncs.
// An error is the state's refusal, or satisfies Unavailable, or is ctx's.
func (n *Node) Apply(ctx context.Context, command *state.Command) (*state.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !n.IsLeader() {
		return nil, n.notLeading()
	}
	if command.Action == nil {
		// Every server would halt on it.
		return nil, kindError{state.ErrInvalid, "the leader does not know this command: finish upgrading the servers"}
	}
	if err := n.checkFormat(command.Format); err != nil {
		return nil, err
	}
	// The newest rules come into force as soon as every member knows them.
	if command.Format = max(command.Format, n.store.View().Header().Format); n.checkFormat(n.opts.format) == nil {
		command.Format = max(command.Format, n.opts.format)
	}
	data, err := command.MarshalVT()
	if err != nil {
		return nil, err
	}
	response, err := n.commits.commit(ctx, data)
	if err != nil {
		return nil, commitError(err)
	}
	if err, refused := response.(error); refused {
		return nil, err
	}
	return response.(*state.Result), nil
}

// Barrier returns once the store holds every entry that was proposed before,
// those whose outcome was unknown included.
func (n *Node) Barrier(ctx context.Context) error {
	if !n.IsLeader() {
		return n.notLeading()
	}
	return n.commit(ctx, n.raft.Barrier(applyTimeout))
}

func (n *Node) commit(ctx context.Context, future raft.Future) error {
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	return commitError(n.await(ctx, future))
}

// commitError tells an entry that raft never took from one that may yet commit.
func commitError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return ErrNotLeader
	default:
		return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
}

// VerifyRead returns nil if the store now holds every write that any server
// acknowledged before the call.
//
// Raft's own check also counts non-voters, and answers that were on their way
// before it was asked, such as those that a frozen leader finds on waking. So
// it serves here only to send heartbeats, and the transport does the counting.
func (n *Node) VerifyRead(ctx context.Context) error {
	asked := time.Now()
	for {
		s := n.currentSpell()
		if s == nil {
			return n.notLeading()
		}
		if n.confirmedSince(asked, s.term) {
			return nil
		}
		if err := n.await(ctx, n.raft.VerifyLeader()); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return ErrNotLeader
		}
	}
}

func (n *Node) confirmedSince(asked time.Time, term uint64) bool {
	voters, confirmed := n.voters(), 0
	for _, voter := range voters {
		if voter.ID == n.id || n.transport.followedSince(voter.ID, asked, term) {
			confirmed++
		}
	}
	return confirmed > len(voters)/2
}

// checkFormat refuses a format that some member cannot read. One that has not
// been heard from is taken to read only what the state already holds.
func (n *Node) checkFormat(format uint32) error {
	if format <= n.store.View().Header().Format {
		return nil
	}
	for _, member := range n.Members() {
		if member.Format < format {
			return kindError{state.ErrConflict, fmt.Sprintf(
				"this needs data format %d, which server %s is not known to read: upgrade that server, or remove it", format, member.Name)}
		}
	}
	return nil
}
