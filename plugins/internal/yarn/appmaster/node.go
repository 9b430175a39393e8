package appmaster

import (
	"cmp"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	// maxConnects is how often to try an unreachable node for a task that it has never heard of.
	maxConnects = 3
	// killPatience is how long a node may take to kill a container.
	killPatience = 30 * time.Second
	// launchPatience is how long an unanswered start may still take effect.
	launchPatience = time.Minute
)

// launch brings a bound task a step closer to running.
func (m *Master) launch(t *task) {
	c := t.container
	switch {
	case c.token == nil:
		// Inherited, and the ResourceManager gave no token for it. Either the
		// container has ended, or it predates a restart. A survey will tell.
	case m.nodeTokens[c.node] == nil && c.registration == m.registrations:
		// A node's token is sent only once, and an earlier leader got it.
		m.registered = false
		if !t.sent {
			m.alarms.set(t, t.startBy)
		}
	case m.nodeTokens[c.node] == nil:
		m.abandon(t, "The ResourceManager gave no token for node "+c.node)
	case t.sent && (t.refused || m.tooLate(t) || t.launch.Context == nil):
		m.probe(t)
	default:
		m.start(t)
	}
}

// start may be repeated, since a node starts a container only once.
func (m *Master) start(t *task) {
	request := &protocol.StartRequest{Starts: []*protocol.StartRequest_Start{{Context: t.launch.Context, Token: t.container.token}}}
	m.callNode(t, request, t.startBy, func(refusal, err error) {
		switch {
		case err == nil && (refusal == nil || protocol.Says(refusal, protocol.AlreadyStarted, protocol.AlreadyRunning)):
			m.started(t)
		case refusal != nil && t.sent:
			t.refused, t.diagnostics = true, oneLine(refusal.Error())
		case refusal != nil:
			if !protocol.Says(refusal, protocol.PreviousManager) {
				m.blame(t.container.node)
			}
			m.withdraw(t, "Node "+t.container.node+" refused the container: "+oneLine(refusal.Error()))
		case !errors.Is(err, protocol.ErrNotSent):
			t.sent, t.sentAt = true, m.now
			m.retry(t)
		case !t.sent && t.failures+1 >= maxConnects:
			m.blame(t.container.node)
			m.withdraw(t, oneLine(err.Error()))
		default:
			m.retry(t)
		}
	})
}

// probe asks the node about a task that may have started, and must not be started now.
// If the node never answers, the ResourceManager ends the container in due course.
func (m *Master) probe(t *task) {
	m.callNode(t, &protocol.StatusRequest{Ids: []*protocol.ContainerID{t.container.id}}, time.Time{}, func(refusal, err error) {
		switch {
		case err == nil && (refusal == nil || protocol.Says(refusal, protocol.RecentlyStopped)):
			m.started(t)
		case protocol.Says(refusal, protocol.NotHandled) && m.now.Sub(t.sentAt) >= launchPatience:
			m.abandon(t, "The container did not start on "+t.container.node)
		default:
			m.retry(t)
		}
	})
}

// terminate kills a task through its node, so that the outcome comes once the
// process is gone. Failing that, it leaves the killing to the ResourceManager.
func (m *Master) terminate(t *task) {
	switch {
	case m.nodeTokens[t.container.node] == nil:
		m.giveBack(t)
	case t.killedAt.IsZero():
		m.callNode(t, &protocol.StopRequest{Ids: []*protocol.ContainerID{t.container.id}}, time.Time{}, func(refusal, err error) {
			if cmp.Or(refusal, err) != nil {
				m.giveBack(t)
				return
			}
			t.killedAt = m.now
			m.hurry()
		})
	case reached(m.now, t.killedAt.Add(killPatience)):
		m.giveBack(t)
	default:
		m.alarms.set(t, t.killedAt.Add(killPatience))
	}
}

// callNode calls the task's node. then gets the node's refusal or the call's
// failure, unless the task has ended meanwhile.
func (m *Master) callNode(t *task, request proto.Message, deadline time.Time, then func(refusal, err error)) {
	c := t.container
	token := m.nodeTokens[c.node]
	t.calling = true
	m.calls = append(m.calls, &Call{
		Call:     protocol.Call{Request: request, Node: c.node, Token: token},
		Deadline: deadline,
		answer: func(response proto.Message, err error) {
			t.calling = false
			if t.state.Final() || t.inquest != nil {
				return
			}
			if protocol.Is(err, protocol.InvalidToken) {
				if m.nodeTokens[c.node] == token {
					delete(m.nodeTokens, c.node)
				}
				c.registration = m.registrations
			}
			if err != nil {
				then(nil, err)
			} else {
				then(protocol.Refusal(response), nil)
			}
			m.attend(t)
		},
	})
}

func (m *Master) retry(t *task) {
	t.failures++
	t.retryAt = m.now.Add(backOff(t.failures))
}

func (m *Master) started(t *task) {
	t.sent, t.startedAt, t.launch.Context, t.diagnostics = true, m.now, nil, ""
	m.update(t, allocator.State_STATE_RUNNING, "")
	if t.limit > 0 {
		// Without the time of the start, the next leader could not tell why it was killed.
		m.holdUntilCommitted(t)
	}
	m.hurry()
}

// giveBack releases the task's container, and awaits the word that it has ended.
func (m *Master) giveBack(t *task) {
	t.released = true
	m.release(t.container.id.Id)
}

// withdraw ends a task whose container certainly never started.
func (m *Master) withdraw(t *task, reason string) {
	m.giveBack(t)
	m.finish(t, allocator.State_STATE_WITHDRAWN, reason)
}

// abandon ends a task whose container is of no more use, started or not.
func (m *Master) abandon(t *task, reason string) {
	m.giveBack(t)
	m.interrupt(t, reason)
}
