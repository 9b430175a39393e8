package cluster

import (
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/ctxtime"
)

const (
	rpcTimeout       = 10 * time.Second
	keptStreams      = 3
	retryReplication = 100 * time.Millisecond
	// maxBatchBytes keeps a batch of large entries well inside rpcTimeout.
	maxBatchBytes = 4 << 20
	// spareLogFor is how long the log is kept for a follower that has gone silent.
	spareLogFor = time.Minute
)

// transport is raft's own, but it addresses each call to a server's ID as well
// as its address, and notes how each follower is doing.
type transport struct {
	*raft.NetworkTransport
	node *Node
	// raft is nil at first, since raft starts calling before it is returned.
	raft atomic.Pointer[raft.Raft]
	// calls are those of other servers, on their way to raft.
	calls chan raft.RPC
	// heartbeats are those of another term, which wait their turn among the calls.
	heartbeats chan raft.RPC

	mu        sync.Mutex
	followers map[string]follower
}

type follower struct {
	// The latest call that it answered was sent at this time, in this term.
	askedAt time.Time
	term    uint64
	// It needs the log from this entry on.
	needs uint64
}

func newTransport(n *Node) *transport {
	return &transport{node: n, calls: make(chan raft.RPC), heartbeats: make(chan raft.RPC), followers: map[string]follower{}, NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:  n.streams,
		Logger:  newRaftLogger(n.logger),
		MaxPool: keptStreams,
		Timeout: rpcTimeout,
		// No pipelining: entries gather during a round trip anyway, and every answer passes through here.
		MaxRPCsInFlight:         1,
		MsgpackUseNewTimeFormat: true,
	})}
}

// route prefers the address that a server last gave itself, so that servers
// that have all moved can elect the leader that will record the move.
func (t *transport) route(id raft.ServerID, address raft.ServerAddress) raft.ServerAddress {
	return t.node.roster.locate(peer{ID: string(id), Address: string(address)}).target()
}

func (t *transport) AppendEntries(id raft.ServerID, address raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	heartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	if !heartbeat {
		// Raft reads back from the request how far it got.
		request.Entries = firstBatch(request.Entries)
		t.note(id, func(f *follower) { f.needs = request.PrevLogEntry })
	}
	for {
		askedAt := time.Now()
		err := errDiskHangs
		if !t.node.unfit() {
			err = t.NetworkTransport.AppendEntries(id, t.route(id, address), request, response)
		}
		if err == nil && response.Term <= request.Term {
			t.skipHeld(id, address, request, response)
			t.note(id, func(f *follower) {
				if askedAt.After(f.askedAt) {
					f.askedAt, f.term = askedAt, request.Term
				}
			})
		}
		// Raft would back off for up to ten seconds, and leave a restarted follower behind for that long.
		if err == nil || heartbeat || !ctxtime.Sleep(t.node.ctx, retryReplication) || !t.replicatesTo(id, address, request.Term) {
			return err
		}
	}
}

func firstBatch(entries []*raft.Log) []*raft.Log {
	size := 0
	for i, entry := range entries {
		if size += len(entry.Data); size > maxBatchBytes && i > 0 {
			return entries[:i]
		}
	}
	return entries
}

func (t *transport) replicatesTo(id raft.ServerID, address raft.ServerAddress, term uint64) bool {
	r := t.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term &&
		slices.ContainsFunc(r.GetConfiguration().Configuration().Servers, func(s raft.Server) bool { return s.ID == id && s.Address == address })
}

func (t *transport) InstallSnapshot(id raft.ServerID, address raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader) error {
	t.note(id, func(f *follower) { f.needs = request.LastLogIndex })
	err := t.NetworkTransport.InstallSnapshot(id, t.route(id, address)+snapshotSuffix, request, response, data)
	if err == nil {
		t.node.logger.Info("sent a snapshot", "to", t.node.nameOf(string(id)), "index", request.LastLogIndex, "bytes", request.Size)
	}
	return err
}

func (t *transport) RequestVote(id raft.ServerID, address raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return pastDeadStreams(func() error { return t.NetworkTransport.RequestVote(id, t.route(id, address), request, response) })
}

func (t *transport) RequestPreVote(id raft.ServerID, address raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return pastDeadStreams(func() error { return t.NetworkTransport.RequestPreVote(id, t.route(id, address), request, response) })
}

func (t *transport) TimeoutNow(id raft.ServerID, address raft.ServerAddress, request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse) error {
	return pastDeadStreams(func() error { return t.NetworkTransport.TimeoutNow(id, t.route(id, address), request, response) })
}

// pastDeadStreams repeats a call that met a stream kept from before its server
// restarted. Raft makes these calls once, and an election would wait for the next round.
func pastDeadStreams(call func() error) error {
	err := call()
	for range keptStreams {
		if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
			err = call()
		}
	}
	return err
}

func (t *transport) note(id raft.ServerID, change func(*follower)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.followers[string(id)]
	change(&f)
	t.followers[string(id)] = f
}

// followedSince reports whether a server accepted this one as the term's leader, in a call sent after since.
func (t *transport) followedSince(id string, since time.Time, term uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.followers[id]
	return f.term == term && f.askedAt.After(since)
}

// firstNeeded returns the first entry that some live follower still needs.
func (t *transport) firstNeeded() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	first := uint64(math.MaxUint64)
	for _, f := range t.followers {
		if time.Since(f.askedAt) < spareLogFor {
			first = min(first, f.needs)
		}
	}
	return first
}
