package appmaster

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// inquestPatience is how long a node may take to show a task's record.
const inquestPatience = 30 * time.Second

// inquest is the search for the result of a task whose container is over, where
// YARN does not tell it. A task that ends by itself leaves its exit code beside
// its logs, which outlive the container and the application.
type inquest struct {
	until time.Time
	// asking is whether a call is out.
	asking bool
	// otherwise ends the task if no result is found. Its record is nil if the node did not answer.
	otherwise func(*protocol.RecordResponse)
}

// recoverOr ends a task with the result on its node, or else interrupts it.
func (m *Master) recoverOr(t *task, reason string) {
	if !t.sent && !t.calling {
		m.interrupt(t, reason)
		return
	}
	m.openInquest(t, func(*protocol.RecordResponse) { m.interrupt(t, reason) })
}

func (m *Master) openInquest(t *task, otherwise func(*protocol.RecordResponse)) {
	m.unbind(t)
	t.sent, t.failures, t.retryAt = true, 0, time.Time{}
	t.endedAt = earliest(t.endedAt, m.now)
	t.inquest = &inquest{until: m.now.Add(inquestPatience), otherwise: otherwise}
	m.inquire(t)
}

func (m *Master) inquire(t *task) {
	if t.inquest.asking {
		return
	}
	if m.now.Before(t.retryAt) {
		m.alarms.set(t, t.retryAt)
		return
	}
	t.inquest.asking = true
	request := &protocol.RecordRequest{Id: t.container.id, WebAddress: t.container.web}
	m.calls = append(m.calls, &Call{Call: protocol.Call{Request: request, Node: t.container.node}, answer: func(response proto.Message, err error) {
		t.inquest.asking = false
		switch record, _ := response.(*protocol.RecordResponse); {
		case err != nil && m.now.Before(t.inquest.until):
			m.retry(t)
			m.inquire(t)
		case err != nil:
			t.inquest.otherwise(nil)
		case record.ExitCode == nil:
			t.inquest.otherwise(record)
		default:
			t.diagnostics = "" // They are about the container, and would mislead.
			m.exited(t, *record.ExitCode)
		}
	}})
}
