package appmaster

import (
	"container/list"
	"fmt"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// task is an allocation on its way to an outcome.
type task struct {
	id string
	// origin is the same for each try at one index of a job's group.
	origin  string
	launch  Launch
	size    size
	startBy time.Time
	limit   time.Duration
	stop    bool
	grace   grace
	// forgottenUntil is set on a task that usher knew only before a restore. It
	// is killed at that time, unless it has been ordered again.
	forgottenUntil time.Time
	// outcome, if set, is from before a restore, and is all that is known.
	outcome *allocator.Status

	// selfContained is whether it is known to have no artifacts.
	selfContained bool

	state allocator.State
	// Anyone may see the message and the diagnostics. lastWords, which quote the task, are for its owner.
	message, diagnostics, lastWords string
	startedAt, finishedAt           time.Time
	// endedAt is when its container ended, if that was before the outcome was known.
	endedAt  time.Time
	exitCode int32
	// changed is whether it is in the outbox.
	changed bool

	inLine    *list.Element
	container *container
	// uncommitted is whether it waits for a commit before anything more is done with it.
	uncommitted bool
	// sent is whether a request to start it may have reached the node, and
	// sentAt the latest that an unanswered one was sent.
	sent   bool
	sentAt time.Time
	// refused is whether the node has refused to start it.
	refused bool
	// calling is whether a call to the node is out.
	calling  bool
	failures int
	retryAt  time.Time
	// killedAt is when the node agreed to kill it.
	killedAt time.Time
	released bool
	absence  absence
	inquest  *inquest

	alarm      time.Time
	alarmIndex int
}

// container is where a task runs.
type container struct {
	id        *protocol.ContainerID
	node, web string
	token     *protocol.Token
	// How many heartbeats and registrations there had been when it was bound.
	heartbeat, registration int
}

// Start orders an allocation started. A repeated order is ignored.
func (m *Master) Start(now time.Time, allocation *allocator.Allocation, launch Launch) {
	m.now = now
	if !m.meetClaim(allocation, launch) && !m.knows(allocation.GetId()) {
		m.admit(m.add(allocation, launch))
	}
}

// Stop orders an allocation stopped, or withdrawn if it has not started. Only one that is preempted has a grace.
func (m *Master) Stop(now time.Time, id string, grace time.Duration) {
	m.now = now
	if allocation := (&allocator.Allocation{Id: id}); !m.meetClaim(allocation, Launch{}) && !m.knows(id) {
		m.add(allocation, Launch{})
	}
	if t := m.tasks[id]; t != nil {
		t.stop, t.grace.length = true, grace
		m.attend(t)
	}
}

// Status returns the status of an allocation that has no outcome yet, or else nil.
func (m *Master) Status(id string) *allocator.Status {
	if t := m.tasks[id]; t != nil {
		return t.status()
	}
	return nil
}

func (m *Master) add(allocation *allocator.Allocation, launch Launch) *task {
	t := &task{id: allocation.GetId(), launch: launch, selfContained: launch.Context != nil && len(launch.Context.Resources) == 0}
	t.place(allocation, m.config)
	m.tasks[t.id] = t
	return t
}

// place takes the terms on which usher placed the task.
func (t *task) place(allocation *allocator.Allocation, config Config) {
	t.size, t.limit = config.sizeFor(allocation.GetResources()), allocation.GetTimeLimit().AsDuration()
	t.forgottenUntil = time.Time{}
	t.origin = fmt.Sprintf("%q %q %q %d", allocation.GetNamespace(), allocation.GetJobId(), allocation.GetGroup(), allocation.GetIndex())
	if allocation.GetStartBy() != nil {
		t.startBy = allocation.StartBy.AsTime()
	}
}

func (t *task) forgotten() bool { return !t.forgottenUntil.IsZero() }

// admit puts a task in line for a container.
func (m *Master) admit(t *task) {
	if t.launch.Err != nil && !t.stop {
		m.finish(t, allocator.State_STATE_FAILED, oneLine(t.launch.Err.Error()))
		return
	}
	m.enqueue(t)
	m.attend(t)
}

// attend does what a task needs now, and sets its alarm. It may be called at any time.
func (m *Master) attend(t *task) {
	switch {
	case t.state.Final():
	case t.inquest != nil:
		m.inquire(t)
	case t.calling || t.released || t.uncommitted:
	case t.container == nil:
		m.attendInLine(t)
	case !t.sent && t.stop:
		m.withdraw(t, "Stopped before it started")
	case !t.sent && m.tooLate(t):
		m.withdraw(t, "The container could not be started in time on "+t.container.node)
	case m.registrations == 0:
		// There are no tokens yet, so only the deadline can call for anything.
		if !t.sent {
			m.alarms.set(t, t.startBy)
		}
	case m.inGrace(t):
		m.giveGrace(t)
	case t.stop || m.overLimit(t) || reached(m.now, t.forgottenUntil):
		m.terminate(t)
	case t.state == allocator.State_STATE_RUNNING:
		m.alarms.set(t, earliest(t.deadline(), t.forgottenUntil))
	case m.now.Before(t.retryAt):
		m.alarms.set(t, t.retryAt)
	default:
		m.launch(t)
	}
}

func (m *Master) holdUntilCommitted(t *task) {
	t.uncommitted = true
	m.afterCommit(func() {
		t.uncommitted = false
		m.attend(t)
	})
}

func (m *Master) attendInLine(t *task) {
	const withdrawn = allocator.State_STATE_WITHDRAWN
	switch largest := m.largest(); {
	case t.stop:
		m.finish(t, withdrawn, "Stopped before it started")
	case m.tooOld, m.tooLate(t) && m.outage != "":
		m.finish(t, withdrawn, m.outage)
	case m.tooLate(t):
		m.finish(t, withdrawn, fmt.Sprintf("YARN queue %q granted no container of %s in time", m.config.Queue, t.size))
	case m.registrations > 0 && !t.size.within(largest):
		m.finish(t, withdrawn, fmt.Sprintf("The task needs %s, and the largest container in YARN queue %q has %s", t.size, m.config.Queue, largest))
	default:
		m.alarms.set(t, t.startBy)
	}
}

func (m *Master) attendWaiting() {
	for _, t := range m.waitingTasks() {
		m.attend(t)
	}
}

func (m *Master) tooLate(t *task) bool { return reached(m.now, t.startBy) }

func (m *Master) overLimit(t *task) bool { return reached(earliest(m.now, t.endedAt), t.deadline()) }

// deadline is when the task's time is up, if it has started and has a limit.
func (t *task) deadline() time.Time {
	if t.limit == 0 || t.startedAt.IsZero() {
		return time.Time{}
	}
	return t.startedAt.Add(t.limit)
}

func reached(now, deadline time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }
