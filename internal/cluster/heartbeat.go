package cluster

import (
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// hashicorp/raft answers a heartbeat at once, beside its main loop, and lets it raise the term there.
// A deposed leader's loop may then append a write under its successor's term. That entry passes for
// the successor's, is never replaced, and parts the server from the others. So a heartbeat takes the
// quick way only in the term that it finds, and the term stands still meanwhile.

// SetHeartbeatHandler implements raft.Transport.
func (t *transport) SetHeartbeatHandler(answer func(raft.RPC)) {
	t.NetworkTransport.SetHeartbeatHandler(func(call raft.RPC) {
		term := call.Command.(*raft.AppendEntriesRequest).Term
		if t.node.disk.log.term.during(term, func() { answer(call) }) {
			return
		}
		select {
		case t.heartbeats <- call:
		case <-t.node.streams.ctx.Done():
		}
	})
}

// currentTermKey is where raft stores a term, which it does before it acts in it.
const currentTermKey = "CurrentTerm"

// storedTerm follows raft's current term.
type storedTerm struct {
	rising sync.RWMutex
	term   atomic.Uint64
}

// raise returns at once for the current term, which answering a heartbeat may store again.
func (s *storedTerm) raise(term uint64) {
	if term > s.term.Load() {
		s.rising.Lock()
		defer s.rising.Unlock()
		s.term.Store(term)
	}
}

// during runs act if term is the current one, and reports whether it did.
func (s *storedTerm) during(term uint64, act func()) bool {
	s.rising.RLock()
	defer s.rising.RUnlock()
	if term != s.term.Load() {
		return false
	}
	act()
	return true
}
