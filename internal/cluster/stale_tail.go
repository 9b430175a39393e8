package cluster

import "github.com/hashicorp/raft"

// A follower whose log disagrees with a snapshot that it is sent should discard
// that log, and hashicorp/raft keeps it. If the log reaches the snapshot's index,
// the follower refuses the entries that come next, and is sent the snapshot again
// and again. If it is shorter, the follower may pass it on once it leads.
// raft.MonotonicLogStore is no cure: raft goes on remembering the old last entry.

// Consumer passes calls on to raft, and puts the log right after each snapshot.
func (t *transport) Consumer() <-chan raft.RPC { return t.calls }

func (t *transport) relayCalls() {
	for {
		select {
		case call := <-t.NetworkTransport.Consumer():
			if request, ok := call.Command.(*raft.InstallSnapshotRequest); ok {
				t.install(call, request)
			} else {
				t.pass(call)
			}
		case <-t.node.streams.ctx.Done():
			return
		}
	}
}

func (t *transport) install(call raft.RPC, request *raft.InstallSnapshotRequest) {
	answer := t.ask(call)
	if response, ok := answer.Response.(*raft.InstallSnapshotResponse); ok && response.Success {
		t.alignLog(request)
	}
	call.Respond(answer.Response, answer.Error)
}

// alignLog starts a log afresh, with an empty entry in the place of the snapshot's last, unless
// it has that entry. The empty one is never passed on, as a leader needs the entry before to do so.
func (t *transport) alignLog(snapshot *raft.InstallSnapshotRequest) {
	log, index, term := t.node.disk.log.Log, snapshot.LastLogIndex, snapshot.LastLogTerm
	var held raft.Log
	if log.GetLog(index, &held) == nil && held.Term == term {
		return
	}
	if t.node.disk.log.check(log.DeleteRange(0, index-1)) != nil {
		return
	}
	// Raft drops the rest itself, as a conflict. If a newer leader has come between, that one's snapshot does it.
	call := raft.RPC{Command: &raft.AppendEntriesRequest{
		RPCHeader: snapshot.RPCHeader, Term: snapshot.Term,
		Entries: []*raft.Log{{Index: index, Term: term, Type: raft.LogNoop}},
	}}
	response, ok := t.ask(call).Response.(*raft.AppendEntriesResponse)
	if ok && !response.Success && response.Term == snapshot.Term && t.node.disk.log.fillGap(index, term) {
		t.ask(call)
	}
}

// fillGap gives raft a conflict to find where it has given up on a missing entry, as that of a restore in which
// this server was deposed. A log that reaches the snapshot's term may only be ahead of it, and is left alone.
func (s *logStore) fillGap(index, term uint64) (filled bool) {
	var held raft.Log
	last, err := s.LastIndex()
	if err != nil || s.GetLog(last, &held) == nil && held.Term >= term {
		return false
	}
	return s.StoreLog(&raft.Log{Index: index, Term: term - 1, Type: raft.LogNoop}) == nil
}

func (t *transport) pass(call raft.RPC) {
	select {
	case t.calls <- call:
	case <-t.node.streams.ctx.Done():
	}
}

// ask returns raft's answer to a call.
func (t *transport) ask(call raft.RPC) raft.RPCResponse {
	answers := make(chan raft.RPCResponse, 1)
	call.RespChan = answers
	t.pass(call)
	select {
	case answer := <-answers:
		return answer
	case <-t.node.streams.ctx.Done():
		return raft.RPCResponse{Error: raft.ErrTransportShutdown}
	}
}
