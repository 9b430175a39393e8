package appmaster

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// The keys of a status's details. The next leader finds the container by them.
const (
	DetailApplication = "application"
	DetailContainer   = "container"
	DetailNode        = "node"
	DetailNodeWeb     = "node_web"
	DetailDiagnostics = "diagnostics"
	DetailSignalled   = "signalled"
)

// ownFaults are the ends that YARN gives a container through the task's own fault.
var ownFaults = map[int32]string{
	protocol.ExitVirtualMemory:  "YARN killed the task for exceeding its virtual memory",
	protocol.ExitPhysicalMemory: "YARN killed the task for exceeding its memory",
	protocol.ExitExcessLogs:     "YARN killed the task for writing too much to its logs",
}

var interruptions = map[int32]string{
	protocol.ExitAborted:     "YARN took the container back",
	protocol.ExitDisksFailed: "The node's disks failed",
	protocol.ExitPreempted:   "YARN preempted the container",
}

// complete handles the end of a container. It may be one that was never bound.
func (m *Master) complete(status *protocol.ContainerStatus) {
	id := status.GetId().GetId()
	delete(m.survey.strays, id)
	t := m.bound[id]
	if t == nil {
		return
	}
	words := ownWords(status.Diagnostics)
	if t.diagnostics = condense(words); words != status.Diagnostics {
		t.lastWords = condense(status.Diagnostics)
	}

	// YARN passes on some statuses as the task's exit code that are not.
	switch exit, cause := status.Exit(), killedFor(words); {
	case exit < 0:
		m.ended(t, exit)
	case (exit == 128+9 || exit == 128+15) && (t.stop || m.overLimit(t)):
		t.exitCode = exit
		m.ended(t, protocol.ExitStoppedByMaster)
	case cause != 0:
		// The task may have caught the signal, or have finished just before it.
		m.openInquest(t, func(*protocol.RecordResponse) { m.ended(t, cause) })
	case t.grace.given():
		// Its handler's exit code is no result, but the signal may have come too late, or before there was a process.
		t.exitCode = exit
		m.recoverOr(t, "It was preempted")
	case exit == 0 || quotesStderr(status.Diagnostics):
		m.exited(t, exit)
	case exit == protocol.ExitLost:
		m.recoverOr(t, "The NodeManager restarted, and lost track of the container")
	case strings.Contains(words, "Exception from container-launch"):
		// The node's own launcher may have failed.
		m.openInquest(t, func(record *protocol.RecordResponse) {
			if record == nil || record.Launched {
				m.exited(t, exit)
			} else {
				m.notLaunched(t, exit, true)
			}
		})
	default:
		m.exited(t, exit)
	}
}

// exited ends a task that ended by itself.
func (m *Master) exited(t *task, code int32) {
	delete(m.misfires, t.origin)
	if t.exitCode = code; t.startedAt.IsZero() {
		t.startedAt = m.now // It ended before the node's answer came.
	}
	if code == 0 {
		m.finish(t, allocator.State_STATE_SUCCEEDED, "")
	} else {
		m.finish(t, allocator.State_STATE_FAILED, fmt.Sprintf("Exited with code %d", code))
	}
}

// ended ends a task for one of YARN's own statuses.
func (m *Master) ended(t *task, status int32) {
	switch {
	case status == protocol.ExitNone && badSource.MatchString(t.diagnostics):
		m.fail(t, status, "YARN could not fetch an artifact")
	case status == protocol.ExitNone || status == protocol.ExitLaunchFailed:
		m.notLaunched(t, status, status == protocol.ExitNone && !t.selfContained)
	case ownFaults[status] != "":
		m.fail(t, status, ownFaults[status])
	default:
		if status == protocol.ExitDisksFailed {
			m.blame(t.container.node)
		}
		m.interrupt(t, cmp.Or(interruptions[status], fmt.Sprintf("YARN ended the container with status %d", status)))
	}
}

// notLaunched blames the node, unless the task could be at fault and this keeps happening to it.
func (m *Master) notLaunched(t *task, status int32, suspect bool) {
	if suspect && m.misfired(t) {
		m.fail(t, status, fmt.Sprintf("YARN could not launch the task in %d tries", maxMisfires))
		return
	}
	m.blame(t.container.node)
	m.interrupt(t, "Node "+t.container.node+" could not launch the task")
}

func (m *Master) fail(t *task, status int32, reason string) {
	if t.stop {
		m.interrupt(t, reason)
		return
	}
	t.exitCode = status
	m.finish(t, allocator.State_STATE_FAILED, t.explain(reason))
}

// interrupt ends a task that did not end by itself. It is lost for the given
// reason, unless we wanted it ended or know that it never started.
func (m *Master) interrupt(t *task, reason string) {
	switch {
	case !t.sent && !t.calling:
		m.finish(t, allocator.State_STATE_WITHDRAWN, t.explain(reason))
	case t.stop:
		m.finish(t, allocator.State_STATE_STOPPED, "Stopped")
	case m.overLimit(t):
		m.finish(t, allocator.State_STATE_TIMED_OUT, fmt.Sprintf("Ran past its time limit of %s", t.limit))
	default:
		m.finish(t, allocator.State_STATE_LOST, t.explain(reason))
	}
}

func (m *Master) finish(t *task, outcome allocator.State, message string) {
	t.finishedAt = m.now
	m.update(t, outcome, message)
	m.bury(t, m.now)
	if t.forgotten() {
		m.recalled[t.id] = t.status()
	}
}

func (m *Master) update(t *task, state allocator.State, message string) {
	t.state, t.message = state, message
	if !t.changed && !t.forgotten() {
		t.changed = true
		m.outbox.changed = append(m.outbox.changed, t)
	}
}

func (t *task) explain(reason string) string {
	if t.diagnostics == "" {
		return reason
	}
	return reason + ": " + t.diagnostics
}

func (t *task) status() *allocator.Status {
	if t.outcome != nil {
		return t.outcome
	}
	status := &allocator.Status{AllocationId: t.id, State: t.state, Message: t.message}
	if t.launch.Task != "" && t.state != allocator.State_STATE_WITHDRAWN {
		status.Tasks = []*allocator.TaskStatus{{
			Name:       t.launch.Task,
			StartedAt:  timestamp(t.startedAt),
			FinishedAt: timestamp(t.finishedAt),
			ExitCode:   t.exitCode,
			Message:    t.lastWords,
		}}
	}
	if c := t.container; c != nil {
		status.Details = map[string]string{
			DetailApplication: c.id.Attempt.GetApplication().Name(),
			DetailContainer:   c.id.Name(),
			DetailNode:        c.node,
			DetailNodeWeb:     c.web,
		}
		if at := t.grace.signalledAt; !at.IsZero() {
			status.Details[DetailSignalled] = at.UTC().Format(time.RFC3339Nano)
		}
		if t.diagnostics != "" {
			status.Details[DetailDiagnostics] = t.diagnostics
		}
	}
	return status
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}
