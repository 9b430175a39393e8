package simtest

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/testkit/memarchive"
	"github.com/usher/usher/state"
)

// raftModel keeps what raft promises and no more: one committed log, to which only the newest term's leader adds.
type raftModel struct {
	log []entry
	// tail is what the leader has appended and no majority has yet.
	tail []entry
	term uint64
	// elected leads the newest term. It is nil during an election.
	elected *server
}

type entry struct {
	// data is a command, a backup that replaces the state, or nil for a barrier.
	data     []byte
	isBackup bool
	// proposal is nil if nobody waits.
	proposal *proposal
}

type proposal struct {
	from *process
	// answer has room for the first answer, and later ones are dropped.
	answer chan any
}

func (p *proposal) respond(response any) {
	select {
	case p.answer <- response:
	default:
	}
}

// Apply implements leader.Log.
func (p *process) Apply(ctx context.Context, command *state.Command) (*state.Result, error) {
	command.Format = state.Format
	data, err := command.MarshalVT()
	if err != nil {
		return nil, err
	}
	return p.propose(ctx, data)
}

// Barrier implements leader.Log.
func (p *process) Barrier(ctx context.Context) error {
	_, err := p.propose(ctx, nil)
	return err
}

// IsLeader implements leader.Log.
func (p *process) IsLeader() bool { return p.leads.Load() }

func (p *process) propose(ctx context.Context, data []byte) (*state.Result, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if !p.IsLeader() {
		return nil, cluster.ErrNotLeader
	}
	asked := &proposal{from: p, answer: make(chan any, 1)}
	p.sim.post(p.server.name+" proposes "+string(data), func() { p.sim.append(entry{data: data, proposal: asked}) })
	select {
	case <-ctx.Done():
		return nil, cluster.ErrOutcomeUnknown
	case response := <-asked.answer:
		if err, failed := response.(error); failed {
			return nil, err
		}
		result, _ := response.(*state.Result)
		return result, nil
	}
}

func (s *simulation) append(e entry) {
	p := e.proposal.from
	p.waiting = append(p.waiting, e.proposal)
	switch {
	case s.planted == acksEarly && decode(e.data).GetRegisterJob() != nil:
		e.proposal.respond(&state.Result{})
	case s.unlucky(40):
		s.count("refused proposals")
		e.proposal.respond(cluster.ErrNotLeader) // As during a handover that then fails.
		return
	case s.unlucky(25):
		s.count("commits of unknown outcome")
		s.after(s.upTo(5*time.Millisecond), func() { e.proposal.respond(cluster.ErrOutcomeUnknown) })
	}
	if p.term != s.term {
		s.count("proposals of a deposed leader")
		return
	}
	s.replicate(e)
}

// replicate commits an entry, and all before it, unless the term ends first.
func (s *simulation) replicate(e entry) {
	s.tail = append(s.tail, s.tamper(e))
	term, end := s.term, len(s.log)+len(s.tail)
	s.after(s.latency(), func() {
		if s.term == term && len(s.log) < end {
			s.commit(end - len(s.log))
			leader := s.elected
			s.after(s.latency(), func() { leader.applyUpTo(end) })
		}
	})
}

func (s *simulation) commit(count int) {
	for _, e := range s.tail[:count] {
		s.log = append(s.log, e)
		s.note("entry %d: %v", len(s.log), e)
		if e.isBackup || decode(e.data).GetApplyQueue() != nil {
			// What came before is checked against the old config.
			s.reference.applyUpTo(len(s.log) - 1)
			s.reference.applyUpTo(len(s.log))
		}
	}
	s.tail = s.tail[count:]
}

// depose ends the term, in which any part of the tail may have reached the next leader. The old one is not told.
func (s *simulation) depose() {
	s.commit(s.random.IntN(len(s.tail) + 1))
	s.term, s.tail, s.elected = s.term+1, nil, nil
	term := s.term
	s.after(s.upTo(500*time.Millisecond), func() {
		if s.term == term {
			s.elect(pick(s.world, s.servers...))
		}
	})
}

func (s *simulation) elect(winner *server) {
	s.note("%s is elected in term %d", winner.name, s.term)
	s.count("elections")
	winner.stepDown()
	s.elected = winner
	winner.applyUpTo(len(s.log))
	winner.lead(s.term)
}

// replica is a store that follows the log.
type replica struct {
	sim     *simulation
	store   *state.Store
	applied int
	// archive is set on servers, which must give the same answers as a store that keeps all in go-memdb.
	archive *memarchive.Archive
}

// applyUpTo applies the entries between restores as one batch, as raft would, and then answers their proposers.
func (r *replica) applyUpTo(end int) {
	for r.applied < end {
		entries := r.sim.log[r.applied:end]
		if entries[0].isBackup {
			r.load(snapshot{entries[0].data, r.applied + 1})
			continue
		}
		if restore := slices.IndexFunc(entries, func(e entry) bool { return e.isBackup }); restore >= 0 {
			entries = entries[:restore]
		}
		batch := make([]*raft.Log, len(entries))
		for i, e := range entries {
			if batch[i] = (&raft.Log{Index: uint64(r.applied + i + 1), Data: e.data}); e.data == nil {
				batch[i].Type = raft.LogBarrier
			}
		}
		if r.sim.planted == appliesByOwnClock {
			restamp(batch)
		}
		r.applied += len(entries)
		for i, response := range (state.FSM{Store: r.store}).ApplyBatch(batch) {
			if asked := entries[i].proposal; asked != nil && asked.from.replica == r {
				r.sim.after(r.sim.upTo(time.Millisecond), func() { asked.respond(response) })
			}
		}
	}
}

// snapshot is the state at an index of the log.
type snapshot struct {
	data  []byte
	index int
}

func (r *replica) save() snapshot {
	var saved bytes.Buffer
	r.sim.must(r.store.View().Save(&saved))
	return snapshot{saved.Bytes(), r.applied}
}

func (r *replica) load(from snapshot) {
	r.applied = from.index
	var open state.OpenArchive
	if r.archive != nil {
		r.archive = new(memarchive.Archive)
		open = func(*state.ArchiveFiles) (state.Archive, error) { return r.archive, nil }
	}
	r.sim.must(r.store.RestoreFrames(state.Frames(bytes.NewReader(from.data)), open))
}

func decode(data []byte) *state.Command {
	command := new(state.Command)
	if err := command.UnmarshalVT(data); err != nil {
		panic(err)
	}
	return command
}

func encode(command *state.Command) []byte {
	data, err := command.MarshalVT()
	if err != nil {
		panic(err)
	}
	return data
}
