package simtest

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
)

// slot is the MHz and the MB of the smallest task.
const slot = 100

// engine keeps to the allocators' contract. It is the truth about what ran.
type engine struct {
	nodes  []*node
	claims map[string]*task
	// started is in the order of the starts.
	started  []*task
	sessions []*session
	// Only some engines check fences. On the others, claims alone must make a deposed leader harmless.
	checksFences bool
	highest      *allocator.Fence
}

type node struct {
	id    string
	slots int64
	lost  bool
}

type task struct {
	id string
	// Allocation is nil for one that was stopped before its start came.
	*allocator.Allocation
	state        allocator.State
	began, ended time.Time
	stopping     bool
}

func (t *task) running() bool { return t.state == allocator.State_STATE_RUNNING }

func (e *engine) admits(fence *allocator.Fence) bool {
	if e.checksFences && cmp.Or(cmp.Compare(fence.Epoch, e.highest.GetEpoch()), cmp.Compare(fence.Term, e.highest.GetTerm())) < 0 {
		return false
	}
	e.highest = fence
	return true
}

func (e *engine) node(id string) *node {
	return e.nodes[slices.IndexFunc(e.nodes, func(n *node) bool { return n.id == id })]
}

func (s *simulation) capacity() *allocator.Capacity {
	capacity := new(allocator.Capacity)
	for _, n := range s.nodes {
		slots := n.slots
		if s.planted == overstatesNodes {
			slots++
		}
		if n.lost {
			capacity.Removed = append(capacity.Removed, n.id)
		} else {
			capacity.Nodes = append(capacity.Nodes, describeNode(n.id, slots))
		}
	}
	return capacity
}

func describeNode(id string, slots int64) *allocator.Node {
	size := &allocator.Resources{CpuMhz: slots * slot, MemoryMb: slots * slot}
	return &allocator.Node{Id: id, Name: id, Total: size, Available: size}
}

func (s *simulation) startTask(allocation *allocator.Allocation) *task {
	if claimed := s.claims[allocation.Id]; claimed != nil && s.planted != forgetsClaims {
		return claimed
	}
	t := &task{id: allocation.Id, Allocation: allocation, state: allocator.State_STATE_WITHDRAWN}
	if s.claims[t.id] = t; s.node(t.NodeId).lost || s.unlucky(30) {
		s.note("%v is withdrawn", t)
		return t
	}
	s.note("%v starts on %s", t, t.NodeId)
	s.count("tasks")
	t.state, t.began = allocator.State_STATE_RUNNING, time.Now()
	s.checkStart(t)
	s.started = append(s.started, t)

	outcome, runTime := allocator.State_STATE_SUCCEEDED, s.upTo(pick(s.world, 50*time.Millisecond, time.Second, 4*time.Second))
	if limit := t.TimeLimit.AsDuration(); limit > 0 && runTime > limit {
		outcome, runTime = allocator.State_STATE_TIMED_OUT, limit
	} else if s.oneIn(6) {
		outcome = allocator.State_STATE_FAILED
	}
	s.after(runTime, func() { s.endTask(t, outcome) })
	return t
}

// stopTask gives a task time in which it may yet end by itself.
func (s *simulation) stopTask(id string, grace *durationpb.Duration) *task {
	t := s.claims[id]
	if t == nil {
		t = &task{id: id, state: allocator.State_STATE_WITHDRAWN}
		s.claims[id] = t
	} else if t.running() && !t.stopping {
		t.stopping = true
		s.after(s.upTo(max(grace.AsDuration(), 50*time.Millisecond)), func() { s.endTask(t, allocator.State_STATE_STOPPED) })
	}
	return t
}

func (s *simulation) endTask(t *task, outcome allocator.State) {
	if !t.running() {
		return
	}
	s.note("%v ends as %v", t, outcome)
	t.state, t.ended = outcome, time.Now()
	for _, session := range s.sessions {
		if slices.Contains(session.told, t) {
			session.reportTask(t)
		}
	}
}

func (s *simulation) setLost(n *node, lost bool) {
	n.lost = lost
	for _, t := range s.started {
		if lost && t.NodeId == n.id {
			s.endTask(t, allocator.State_STATE_LOST)
		}
	}
	for _, session := range s.sessions {
		// A session's first capacity says that its handover is done.
		session.orders.send(s.world, session.reportNodes)
	}
}

func (s *simulation) statusOf(t *task) *allocator.Status {
	status := &allocator.Status{AllocationId: t.id, State: t.state}
	if !t.began.IsZero() {
		status.Tasks = []*allocator.TaskStatus{{Name: "task", StartedAt: timestamppb.New(t.began)}}
	}
	if !t.ended.IsZero() && s.planted != hidesFinishTimes {
		status.Tasks[0].FinishedAt = timestamppb.New(t.ended)
	}
	return status
}
