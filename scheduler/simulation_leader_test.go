package scheduler_test

import (
	"fmt"
	"slices"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// leader is the shell of one term.
type leader struct {
	*simulation
	server *server
	mine   uint64
	// caughtUp is the length of the log at its election.
	caughtUp int
	// offset turns elapsed time into its queue time.
	offset  int64
	futures map[uint64]func(response any)

	scheduler *scheduler.Scheduler
	unseen    []*state.Changes
	cancel    func()
	planOut   bool
}

func (s *simulation) elect() {
	s.term++
	server := pick(s.random, s.servers...)
	s.leaders = append(s.leaders, &leader{simulation: s, server: server, mine: s.term, caughtUp: len(s.log), futures: map[uint64]func(any){}, cancel: func() {}})
	for _, l := range slices.Clone(s.leaders) {
		if l.server == server || s.healed {
			l.stepDown()
		}
	}
}

// stepDown does nothing to the current leader.
func (l *leader) stepDown() {
	if l.mine != l.term {
		l.cancel()
		l.leaders = slices.DeleteFunc(l.leaders, func(other *leader) bool { return other == l })
	}
}

func (l *leader) view() *state.View { return l.server.fsm.Store.View() }

func (l *leader) now() int64 { return l.elapsed + l.offset }

// propose calls done with the response, or with nil once the command is known not to commit. It may never call it.
func (l *leader) propose(command *state.Command, done func(response any)) {
	command.IssuedAt, command.IssueTime = l.now(), (epoch+l.elapsed+l.server.skew)*1e6
	l.send(func() {
		if l.mine == l.term {
			l.append(command)
			l.futures[uint64(len(l.log))] = done
		}
	}, func() { done(nil) })
}

func (l *leader) round() {
	if l.scheduler == nil {
		if l.server.applied < l.caughtUp && l.without != barrier {
			return
		}
		var view *state.View
		view, l.cancel = l.server.fsm.Store.Subscribe(func(changes *state.Changes) { l.unseen = append(l.unseen, changes) })
		l.offset = max(epoch+l.elapsed+l.server.skew, view.Header().AppliedAt) - l.elapsed
		l.scheduler = scheduler.New(view, view.Queue(queueName), l.now())
		l.scheduler.SetCapacity(scheduler.Capacity{Nodes: l.nodes}, l.now())
		l.openSession()
	}
	for _, changes := range l.unseen {
		l.scheduler.Observe(changes, l.now())
		for _, change := range changes.Allocations {
			if change.After.Live() && (change.Before == nil || change.Before.StopReason != change.After.StopReason) {
				l.order(change.After)
			}
		}
	}
	l.unseen = nil
	if l.planOut && l.without != onePlanAtATime {
		return
	}
	score(l.scheduler, l.now(), builtIn)
	if plan := l.scheduler.Plan(l.now()); plan != nil {
		l.planOut = true
		l.propose(commitOf(plan), func(any) { l.planOut = false })
	}
}

// openSession is a launch of the allocator.
func (l *leader) openSession() {
	if l.scheduler != nil && l.without != handover {
		for allocation := range l.view().LiveAllocations(queueName) {
			l.order(allocation)
		}
	}
}

func (l *leader) order(allocation *state.Allocation) {
	gang := l.view().JobOf(allocation).GetSpec().GetGang()
	l.send(func() {
		if allocation.StopReason == "" {
			l.startTask(allocation, gang)
		} else {
			l.stopTask(allocation.Id)
		}
	}, nil)
}

// engine keeps to the allocators' contract, but has no fence: claims alone must make a deposed leader harmless.
type engine struct {
	claims map[string]*task
	// tries holds the last task started for each index of a job's version.
	tries map[string]*task
	// unsettled holds the tasks whose end has not been committed.
	unsettled []*task
}

type task struct {
	id    string
	state state.Allocation_State
}

func (s *simulation) claim(id string, as state.Allocation_State) *task {
	t := &task{id, as}
	s.engine.claims[id], s.engine.unsettled = t, append(s.engine.unsettled, t)
	return t
}

func (s *simulation) startTask(allocation *state.Allocation, gang bool) {
	claimed := s.engine.claims[allocation.Id]
	if claimed != nil && s.without != claims {
		return
	}
	if claimed == nil && s.random.IntN(15) == 0 {
		s.claim(allocation.Id, state.Allocation_WITHDRAWN)
		return
	}
	work := fmt.Sprint(allocation.JobSerial, allocation.JobVersion, allocation.Group, allocation.Index)
	last := s.engine.tries[work]
	if claimed != nil || last != nil && (last.state == state.Allocation_RUNNING || last.state == state.Allocation_SUCCEEDED && !gang) {
		s.fail(startedTwice, "%s[%d]", allocation.JobId, allocation.Index)
	}
	s.engine.tries[work] = s.claim(allocation.Id, state.Allocation_RUNNING)
}

func (s *simulation) stopTask(id string) {
	if t := s.engine.claims[id]; t == nil {
		s.claim(id, state.Allocation_WITHDRAWN)
	} else if t.state == state.Allocation_RUNNING {
		t.state = state.Allocation_STOPPED
	}
}

func (s *simulation) engineStep() {
	if len(s.engine.unsettled) == 0 {
		return
	}
	t, l := pick(s.random, s.engine.unsettled...), pick(s.random, s.leaders...)
	if t.state == state.Allocation_RUNNING && s.random.IntN(3) > 0 {
		t.state = state.Allocation_SUCCEEDED
		if s.random.IntN(4) == 0 {
			t.state = pick(s.random, state.Allocation_FAILED, state.Allocation_FAILED, state.Allocation_LOST, state.Allocation_TIMED_OUT)
		}
	}
	status := &state.Status{State: t.state}
	s.send(func() {
		if l.scheduler == nil {
			return
		}
		l.propose(reportOf(scheduler.Conclude(l.view(), t.id, status, l.now())), func(response any) {
			if response != nil && status.State != state.Allocation_RUNNING {
				s.engine.unsettled = slices.DeleteFunc(s.engine.unsettled, func(other *task) bool { return other == t })
			}
		})
	}, nil)
}
