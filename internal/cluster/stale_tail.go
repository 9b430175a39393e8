package cluster

import "github.com/hashicorp/raft"

// A follower whose log disagrees with a snapshot that it is sent should discard
// that log, and hashicorp/raft keeps it. If the log reaches the snapshot's index,
// the follower refuses the entries that come next, and is sent the snapshot again
// and again. If it is shorter, the follower may pass it on once it leads.
// raft.MonotonicLogStore is no cure: raft goes on remembering the old last entry.

// Consumer passes calls on to raft, and puts the log right after each snapshot.
func (t *transport) Consumer() <-chan raft.RPC { return t.calls }

// relayCalls lets no call, and so no newer term, come between a snapshot and the mending of the log.
func (t *transport) relayCalls() {
	for {
		select {
		case call := <-t.NetworkTransport.Consumer():
			switch request := call.Command.(type) {
			case *raft.InstallSnapshotRequest:
				t.install(call, request)
			case *raft.AppendEntriesRequest:
				t.node.disk.vouchForPrevious(request)
				t.pass(call)
			default:
				t.pass(call)
			}
		case call := <-t.heartbeats:
			t.pass(call)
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
	// Raft drops the rest itself, as a conflict.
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

// alignLog does before raft starts what a crash may have kept the transport from doing.
func (s *storage) alignLog() error {
	snapshot := s.newestSnapshot()
	last, err := s.log.LastIndex()
	if snapshot == nil || err != nil {
		return err
	}
	var held raft.Log
	if s.log.GetLog(snapshot.Index, &held) == nil {
		if held.Term == snapshot.Term {
			return nil
		}
	} else if last > snapshot.Index {
		return nil // A restore leaves such a gap.
	}
	if err := s.log.DeleteRange(0, last); err != nil {
		return err
	}
	return s.log.StoreLog(&raft.Log{Index: snapshot.Index, Term: snapshot.Term, Type: raft.LogNoop})
}

// vouchForPrevious spares raft the check of a previous entry that only the snapshot has, as after a restore
// on this server. Raft looks there only if no entry follows, and would be sent that same snapshot for ever.
func (s *storage) vouchForPrevious(request *raft.AppendEntriesRequest) {
	last, err := s.log.LastIndex()
	if err != nil || request.PrevLogEntry == 0 || request.PrevLogEntry >= last || s.log.GetLog(request.PrevLogEntry, new(raft.Log)) == nil {
		return
	}
	if snapshot := s.newestSnapshot(); snapshot != nil && snapshot.Index == request.PrevLogEntry && snapshot.Term == request.PrevLogTerm {
		request.PrevLogEntry, request.PrevLogTerm = 0, 0
	}
}

// newestSnapshot returns nil if there is none. Raft reports a store that cannot be listed.
func (s *storage) newestSnapshot() *raft.SnapshotMeta {
	if snapshots, _ := s.snapshots.List(); len(snapshots) > 0 {
		return snapshots[0]
	}
	return nil
}

// skipHeld turns a refusal into a success where the follower is ahead: its answers were lost, and it has since cut
// its log. Raft would only look further back, and then offer for ever a snapshot that is older than the follower's.
func (t *transport) skipHeld(id raft.ServerID, address raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) {
	var last raft.Log
	if response.Success || response.LastLog <= request.PrevLogEntry || t.node.disk.log.GetLog(response.LastLog, &last) != nil {
		return
	}
	// Logs that agree on an entry agree on all before it.
	probe := &raft.AppendEntriesRequest{RPCHeader: request.RPCHeader, Term: request.Term, PrevLogEntry: last.Index, PrevLogTerm: last.Term}
	var answer raft.AppendEntriesResponse
	if t.NetworkTransport.AppendEntries(id, t.route(id, address), probe, &answer) == nil && answer.Success {
		request.Entries = request.Entries[:min(uint64(len(request.Entries)), last.Index-request.PrevLogEntry)]
		response.Success = true
	}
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
