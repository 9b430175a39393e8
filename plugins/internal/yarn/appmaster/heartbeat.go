package appmaster

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// idleHeartbeat is how far heartbeats slow down while there are no tasks.
const idleHeartbeat = 2 * time.Second

// heartbeatIfDue starts a new heartbeat, or says when one is due.
func (m *Master) heartbeatIfDue() time.Time {
	asks := m.planAsks()
	due := m.lastHeartbeat.Add(m.gap)
	if len(asks) == 0 && len(m.saved.Releases) == 0 && m.now.Before(due) {
		return due
	}

	request := &protocol.AllocateRequest{ResponseId: m.responseID, Asks: asks, Blacklist: m.planBlacklist()}
	for _, id := range m.saved.Releases {
		request.Releases = append(request.Releases, m.containerID(id))
	}
	m.openAsks(asks)
	m.saved.Request, m.saved.Releases = request, nil
	m.lastHeartbeat = m.now
	m.heartbeat()
	return time.Time{}
}

// heartbeat sends the saved request. If the ResourceManager has seen it before,
// it repeats its answer and ignores the content, so nothing may be added to it.
func (m *Master) heartbeat() {
	request := m.saved.Request
	if m.saved.ClearToken != nil {
		request = proto.CloneOf(request) // The key must stay out of the checkpoint.
		request.TrackingUrl = keyURL + m.key
	}
	callManager(m, request, m.heartbeatAnswered, m.heartbeatFailed)
}

func (m *Master) heartbeatAnswered(response *protocol.AllocateResponse) {
	request := m.saved.Request
	m.saved.Request, m.responseID = nil, response.ResponseId
	m.heartbeats++
	m.failures, m.lockedOut = 0, time.Time{}

	m.keepNodeTokens(response.NodeTokens)
	for _, container := range response.Granted {
		m.receive(container)
	}
	m.closeAsks(request.Asks)
	m.blacklistChanged(request.Blacklist)
	for _, status := range response.Completed {
		m.complete(status)
	}
	m.warnOfPreemption(response.Preemption)
	m.actOnSurvey()
	m.observePool(response)
	if response.Token != nil {
		m.keepToken(response.Token)
	}

	if len(request.Asks)+len(request.Releases)+len(response.Granted)+len(response.Completed) > 0 {
		m.outbox.checkpoint = true
		m.hurry()
		return
	}
	slowest := m.config.Heartbeat
	if len(m.tasks) == 0 {
		slowest = max(slowest, idleHeartbeat)
	}
	m.gap = min(max(m.gap*3/2, m.config.Brisk), slowest)
}

// hurry speeds the heartbeats up, because news is to be expected. That costs
// nothing in containers, since a heartbeat restates nothing.
func (m *Master) hurry() { m.gap = m.config.Brisk }

func (m *Master) heartbeatFailed(err error) {
	switch {
	case protocol.Is(err, protocol.NotRegistered):
		m.dropRequest()
	case protocol.Is(err, protocol.OutOfStep):
		m.resynchronize()
		m.stumble(err)
	case protocol.Is(err, protocol.InvalidAsk):
		// The whole request was refused. Registering again brings the new maximum.
		m.withdrawRefused(m.saved.Request.Asks, err)
		m.dropRequest()
		m.stumble(err)
	default:
		m.suspect = protocol.Is(err, protocol.InvalidToken, protocol.AttemptNotFound, protocol.ApplicationNotFound)
		m.stumble(err)
	}
}

// dropRequest gives up the saved request, and starts over by registering.
func (m *Master) dropRequest() {
	for _, id := range m.saved.Request.GetReleases() {
		m.saved.Releases = append(m.saved.Releases, id.Id)
	}
	m.saved.Request, m.registered = nil, false
}

// resynchronize starts over when the ResourceManager has heard more than the
// checkpoint tells, as after a restore. It skips the request IDs used since.
func (m *Master) resynchronize() {
	m.dropRequest()
	m.saved.LastRequestId = max(m.saved.LastRequestId, m.now.UnixMicro())
}

// release gives a container back, which also kills what runs in it.
func (m *Master) release(id int64) {
	m.saved.Releases = append(m.saved.Releases, id)
	m.outbox.checkpoint = true
	m.outbox.count(metricReleased, 1)
}

func (m *Master) releasing(id int64) bool {
	return slices.Contains(m.saved.Releases, id) ||
		slices.ContainsFunc(m.saved.Request.GetReleases(), func(c *protocol.ContainerID) bool { return c.Id == id })
}

func (m *Master) containerID(id int64) *protocol.ContainerID {
	return &protocol.ContainerID{Attempt: m.saved.Attempt, Id: id}
}

// warnOfPreemption lets a task run on, since it may end before YARN kills it.
func (m *Master) warnOfPreemption(preemption *protocol.Preemption) {
	const warning = "YARN means to preempt the container for another queue"
	for _, container := range slices.Concat(preemption.GetStrict().GetContainers(), preemption.GetNegotiable().GetContainers()) {
		if t := m.bound[container.GetId().GetId()]; t != nil && t.state == allocator.State_STATE_RUNNING && t.message != warning {
			m.update(t, t.state, warning)
		}
	}
}
