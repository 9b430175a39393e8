package appmaster

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// takeOver adopts the last leader's allocations, and then the containers that a
// restore has made usher forget. Their allocations will probably be placed
// again, under the same IDs, so they run on unreported until then.
func (m *Master) takeOver(live []*allocator.LiveAllocation) {
	for _, l := range live {
		status := l.GetStatus()
		if recalled := m.recalled[l.Allocation.GetId()]; recalled.GetState() > status.GetState() || recalled != nil && status == nil {
			status = recalled
		}
		m.inherit(l, status)
	}
	for _, id := range slices.Sorted(maps.Keys(m.recalled)) {
		if status := m.recalled[id]; !m.knows(id) && !status.State.Final() {
			t := m.add(&allocator.Allocation{Id: id}, Launch{})
			t.size, t.forgottenUntil = size{}, m.now.Add(m.retention)
			m.adopt(t, status)
		}
	}
}

func (m *Master) inherit(live *allocator.LiveAllocation, status *allocator.Status) {
	if status.GetState().Final() {
		m.repeat(status)
		return
	}
	var launch Launch
	if status.GetState() == allocator.State_STATE_PENDING && !live.Stop {
		launch = m.config.Prepare(live.Allocation)
	}
	t := m.add(live.Allocation, launch)
	t.stop, t.grace.length = live.Stop, live.Grace.AsDuration()
	if status.GetDetails()[DetailContainer] == "" {
		m.admit(t)
		return
	}
	m.adopt(t, status)
	if status != live.Status {
		m.update(t, t.state, t.message)
	}
}

// adopt binds a task to the container that its status names, where it may have been started.
func (m *Master) adopt(t *task, status *allocator.Status) {
	t.state, t.message = status.State, status.Message
	t.sent, t.sentAt = true, m.now
	t.grace.signalledAt, _ = time.Parse(time.RFC3339Nano, status.Details[DetailSignalled])
	for _, recorded := range status.Tasks {
		t.launch.Task = recorded.Name
		if recorded.StartedAt != nil {
			t.startedAt = recorded.StartedAt.AsTime()
		}
	}
	id, err := protocol.ParseContainerID(status.Details[DetailContainer])
	if err != nil {
		m.interrupt(t, err.Error())
		return
	}
	c := &container{id: id, node: status.Details[DetailNode], web: status.Details[DetailNodeWeb]}
	t.container = c
	switch {
	case !proto.Equal(id.Attempt, m.saved.Attempt):
		m.recoverOr(t, "The container's application is no longer usher's")
	case m.bound[id.Id] != nil:
		m.interrupt(t, "The container has gone to another allocation")
	default:
		m.bind(t, c)
		t.released = m.releasing(id.Id)
	}
}

// meetClaim answers an order for an allocation that was placed before a restore
// with what became of it. It reports whether there was such a claim.
func (m *Master) meetClaim(allocation *allocator.Allocation, launch Launch) bool {
	id := allocation.GetId()
	if t := m.tasks[id]; t != nil && t.forgotten() {
		t.place(allocation, m.config)
		if t.inquest == nil {
			m.held = m.held.plus(t.size)
		}
		if t.state == allocator.State_STATE_PENDING {
			t.launch.Context = launch.Context
		}
		m.update(t, t.state, t.message)
		m.attend(t)
		return true
	}
	status := m.recalled[id]
	if status.GetState().Final() {
		m.repeat(status)
	}
	return status.GetState().Final()
}

// repeat reports an outcome from before a restore.
func (m *Master) repeat(outcome *allocator.Status) {
	delete(m.recalled, outcome.AllocationId)
	m.finish(&task{id: outcome.AllocationId, outcome: outcome}, outcome.State, "")
}
