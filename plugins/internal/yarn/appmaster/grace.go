package appmaster

import (
	"time"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// grace is a preempted task's time to save its work. A node's own stop leaves
// only 250 ms before SIGKILL, so the task is signalled first and stopped later.
type grace struct {
	length time.Duration
	// signalledAt is when the node took the signal. It is committed, so the next leader neither signals again nor starts over.
	signalledAt time.Time
	// giveUpAt is when to stop trying a node that does not take it.
	giveUpAt time.Time
}

// given reports whether the task may have had the signal.
func (g grace) given() bool { return g.length > 0 || !g.signalledAt.IsZero() }

func (g grace) end() time.Time {
	if g.signalledAt.IsZero() {
		return g.giveUpAt
	}
	return g.signalledAt.Add(g.length)
}

func (m *Master) inGrace(t *task) bool {
	return t.grace.length > 0 && !reached(m.now, t.grace.end()) && !m.overLimit(t)
}

// giveGrace signals the task, and then waits. It may signal twice, if an answer or a commit is lost.
func (m *Master) giveGrace(t *task) {
	g, c := &t.grace, t.container
	if g.giveUpAt.IsZero() {
		g.giveUpAt = m.now.Add(max(g.length, killPatience))
	}
	wake := earliest(g.end(), t.deadline())
	switch {
	case !g.signalledAt.IsZero():
	case m.nodeTokens[c.node] == nil:
		// As for a launch, registering again brings the token.
		m.registered = m.registered && c.registration != m.registrations
	case m.now.Before(t.retryAt):
		wake = earliest(wake, t.retryAt)
	default:
		request := &protocol.SignalRequest{Id: c.id, Command: protocol.SignalRequest_COMMAND_GRACEFUL_SHUTDOWN}
		m.callNode(t, request, wake, func(_, err error) {
			if err != nil {
				m.retry(t)
				return
			}
			g.signalledAt = m.now
			m.update(t, t.state, t.message)
			m.hurry()
		})
	}
	m.alarms.set(t, wake)
}
