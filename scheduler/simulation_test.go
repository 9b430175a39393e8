package scheduler_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// The simulation runs three stores, their leaders' schedulers, an engine and
// some clients on one goroutine, from a seed. Raft is a model: a log to which
// only the leader of the current term can add. Any message may be lost,
// repeated or late, leaders change, and clocks jump. Then the faults stop, and
// everything must finish.

func TestSimulatedClusterKeepsItsPromises(t *testing.T) {
	var starts, elections int
	forSeeds(t, 150, func(t *testing.T, random *rand.Rand) {
		s := simulate(t, random, "")
		require.Empty(t, s.faults)
		starts, elections = starts+len(s.engine.claims), elections+int(s.term)
	})
	require.Greater(t, starts, 3000)
	require.Greater(t, elections, 1000)
}

func TestEachCheckFailsWithoutItsGuard(t *testing.T) {
	for without, fault := range map[guard]string{
		commitBeforeAck: jobMissing,
		claims:          startedTwice,
		handover:        unfinished,
		timesInCommands: storesDiffer,
		requestIDs:      notLinearizable,
		verifiedReads:   notLinearizable,
		barrier:         overCapacity,
		onePlanAtATime:  overCapacity,
	} {
		t.Run(string(without), func(t *testing.T) {
			for seed := range uint64(300) {
				if simulate(t, rand.New(rand.NewPCG(seed, 0)), without).faults[fault] != "" {
					return
				}
			}
			t.Errorf("no seed showed: %s", fault)
		})
	}
}

// A guard is a duty of the shell or the engine, which the simulation can leave out.
type guard string

const (
	commitBeforeAck guard = "a write is acknowledged only once committed"
	claims          guard = "a start claims its ID"
	handover        guard = "a new session hands over the live allocations"
	timesInCommands guard = "commands carry their own times"
	requestIDs      guard = "a retry carries its request's ID"
	verifiedReads   guard = "a read checks leadership"
	barrier         guard = "a new leader catches up before it decides"
	onePlanAtATime  guard = "a plan's fate is known before the next is made"
)

const (
	jobMissing      = "an acknowledged job is missing"
	startedTwice    = "a task started twice"
	unfinished      = "a job never finished"
	storesDiffer    = "the stores differ"
	notLinearizable = "the history is not linearizable"
	overCapacity    = "capacity was exceeded"
	brokenCount     = "a count differs from its rows"
)

type simulation struct {
	t       *testing.T
	random  *rand.Rand
	without guard
	faults  map[string]string
	healed  bool

	steps, elapsed int64
	nodes          []scheduler.Node
	log            []*raft.Log
	term           uint64
	servers        []*server
	// leaders ends with the current one. The others do not yet know that they were deposed.
	leaders []*leader
	network []message
	engine  engine

	requests     int
	clients      [4]*request
	history      []porcupine.Operation
	acknowledged []string
}

type server struct {
	fsm     state.FSM
	applied int
	skew    int64
}

type message struct {
	deliver func()
	// lost, if set, tells the sender. Otherwise the message may also be repeated.
	lost func()
}

func simulate(t *testing.T, random *rand.Rand, without guard) *simulation {
	s := &simulation{
		t: t, random: random, without: without, faults: map[string]string{},
		nodes:  []scheduler.Node{nodeOf("n1", 3000, 0), nodeOf("n2", 2000, 0)},
		engine: engine{claims: map[string]*task{}, tries: map[string]*task{}},
	}
	for range 3 {
		s.servers = append(s.servers, &server{fsm: state.FSM{Store: state.NewStore(nil)}})
	}
	parent := specOf("t0", 50, s.randomGroup())
	parent.Parameterized, parent.MaxRunning = &state.Parameterized{}, 2
	s.append(&state.Command{IssuedAt: epoch, Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: parseQueue(t, `
		tenant_by     = "meta.team"
		overdue_after = "1m"
		weight "age" { weight = 10 }
		weight "usage" { weight = 10 }
		tenant "t1" { max_running = 2 }`)}}})
	s.append(register("parent", parent))
	for _, server := range s.servers {
		s.applyOn(server, len(s.log))
	}
	s.elect()

	for range 1500 {
		s.step()
	}
	s.healed = true
	s.elect()
	for i := 0; i < 30_000 && (i%50 != 0 || !s.settled()); i++ {
		s.step()
	}
	s.check()
	return s
}

func (s *simulation) fail(kind, format string, args ...any) {
	if s.faults[kind] == "" {
		s.faults[kind] = fmt.Sprintf("step %d: ", s.steps) + fmt.Sprintf(format, args...)
	}
}

func (s *simulation) step() {
	s.steps++
	switch roll := s.random.IntN(1000); {
	case roll < 380:
		s.carry()
	case roll < 600:
		server := pick(s.random, s.servers...)
		s.applyOn(server, min(len(s.log), server.applied+1+s.random.IntN(8)))
	case roll < 750:
		pick(s.random, s.leaders...).round()
	case roll < 830:
		s.clientStep(s.random.IntN(len(s.clients)))
	case roll < 920:
		s.engineStep()
	case roll < 970 || s.healed:
		s.elapsed += pick(s.random, 1, 200, 5*second)
	case roll < 978:
		s.elect()
	case roll < 984:
		s.leaders[0].stepDown()
	case roll < 990:
		pick(s.random, s.servers...).skew += pick(s.random, -hour, -second, minute, 24*hour)
	case roll < 995:
		s.installSnapshot(pick(s.random, s.servers...), pick(s.random, s.servers...))
	default:
		pick(s.random, s.leaders...).openSession()
	}
}

func (s *simulation) send(deliver, lost func()) {
	s.network = append(s.network, message{deliver, lost})
}

// carry takes any message, so any may be late.
func (s *simulation) carry() {
	if len(s.network) == 0 {
		return
	}
	at := s.random.IntN(len(s.network))
	m, roll := s.network[at], s.random.IntN(20)
	if roll == 0 && m.lost == nil && !s.healed {
		m.deliver() // It stays, to be delivered again.
		return
	}
	s.network = slices.Delete(s.network, at, at+1)
	if roll > 1 || s.healed {
		m.deliver()
	} else if m.lost != nil {
		m.lost()
	}
}

func (s *simulation) append(command *state.Command) {
	data, err := command.MarshalVT()
	require.NoError(s.t, err)
	s.log = append(s.log, &raft.Log{Index: uint64(len(s.log) + 1), Type: raft.LogCommand, Data: data})
}

func (s *simulation) applyOn(server *server, upTo int) {
	entries := s.log[server.applied:upTo]
	if s.without == timesInCommands {
		entries = restamped(s.t, entries, epoch+s.elapsed+server.skew)
	}
	responses := server.fsm.ApplyBatch(entries)
	server.applied = upTo
	if fault := overLimit(server.fsm.Store.View(), s.nodes); fault != "" {
		s.fail(overCapacity, "%s", fault)
	}
	for _, l := range s.leaders {
		for i, entry := range entries {
			if done := l.futures[entry.Index]; l.server == server && done != nil {
				done(responses[i])
			}
		}
	}
}

func restamped(t *testing.T, entries []*raft.Log, now int64) (changed []*raft.Log) {
	for _, entry := range entries {
		command := new(state.Command)
		require.NoError(t, command.UnmarshalVT(entry.Data))
		command.IssuedAt = now
		data, err := command.MarshalVT()
		require.NoError(t, err)
		changed = append(changed, &raft.Log{Index: entry.Index, Type: entry.Type, Data: data})
	}
	return changed
}

func (s *simulation) installSnapshot(from, to *server) {
	if from.applied >= to.applied && !slices.ContainsFunc(s.leaders, func(l *leader) bool { return l.server == to }) {
		require.NoError(s.t, to.fsm.Store.Restore(bytes.NewReader(saved(s.t, from))))
		to.applied = from.applied
	}
}

func saved(t *testing.T, server *server) []byte {
	var snapshot bytes.Buffer
	require.NoError(t, server.fsm.Store.View().Save(&snapshot))
	return snapshot.Bytes()
}

func (s *simulation) settled() bool {
	if slices.ContainsFunc(s.clients[:], func(r *request) bool { return r != nil }) {
		return false
	}
	server := s.leaders[0].server
	return server.applied == len(s.log) && unfinishedJob(server.fsm.Store.View()) == ""
}

func unfinishedJob(view *state.View) string {
	for job := range view.Jobs(state.AllNamespaces, "", state.JobID{}) {
		if !job.Finished() && !job.IsParent() && !job.Held {
			return job.Id
		}
	}
	if live := liveAllocations(view); len(live) > 0 {
		return live[0].JobId
	}
	return ""
}

func (s *simulation) check() {
	for _, server := range s.servers {
		s.applyOn(server, len(s.log))
	}
	for _, server := range s.servers[1:] {
		if !bytes.Equal(saved(s.t, server), saved(s.t, s.servers[0])) {
			s.fail(storesDiffer, "after %d entries", len(s.log))
		}
	}
	view := s.servers[0].fsm.Store.View()
	for _, id := range s.acknowledged {
		if view.Job(state.DefaultNamespace, id) == nil {
			s.fail(jobMissing, "%s", id)
		}
	}
	if id := unfinishedJob(view); id != "" {
		s.fail(unfinished, "%s", id)
		return
	}
	if !porcupine.CheckOperations(jobModel, s.history) {
		s.fail(notLinearizable, "%d operations", len(s.history))
	}
	s.checkCounts(view)
}

func (s *simulation) checkCounts(view *state.View) {
	queued, children := map[string]int32{}, int64(0)
	for job := range view.Jobs(state.AllNamespaces, "", state.JobID{}) {
		if job.Queued() {
			queued[view.Queue(queueName).Config.TenantOf(job)]++
		}
		if job.ParentId != "" {
			children++
		}
	}
	for tenant := range view.Tenants(queueName) {
		if tenant.Running != 0 || tenant.Holds != 0 || tenant.Queued != queued[tenant.Name] {
			s.fail(brokenCount, "tenant %v", tenant)
		}
	}
	if counted := view.Job(state.DefaultNamespace, "parent").Children; counted.Pending != 0 || counted.Running != 0 || counted.Dead != children {
		s.fail(brokenCount, "%d children are counted as %v", children, counted)
	}
}
