package appmaster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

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
)

// ownFaults are the ends that YARN gives a container through the task's own fault.
var ownFaults = map[int32]string{
	protocol.ExitNone:           "YARN could not launch the task",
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
	t.diagnostics = condense(status.Diagnostics)
	exit := status.Exit()
	if exit >= 0 && t.startedAt.IsZero() {
		t.startedAt = m.now // It ended before the node's answer came.
	}
	t.exitCode = max(exit, 0)

	// A node that kills a container sometimes reports the signal instead of the cause.
	killed := (exit == 128+9 || exit == 128+15) && (t.stop || m.overLimit(t))
	switch {
	case exit == 0:
		m.finish(t, allocator.State_STATE_SUCCEEDED, "")
	case exit > 0 && !killed:
		m.finish(t, allocator.State_STATE_FAILED, fmt.Sprintf("Exited with code %d", exit))
	case ownFaults[exit] != "" && !t.stop:
		t.exitCode = exit
		m.finish(t, allocator.State_STATE_FAILED, t.explain(ownFaults[exit]))
	default:
		m.interrupt(t, cmp.Or(interruptions[exit], fmt.Sprintf("YARN ended the container with status %d", exit)))
	}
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
		}}
	}
	if c := t.container; c != nil {
		status.Details = map[string]string{
			DetailApplication: c.id.Attempt.GetApplication().Name(),
			DetailContainer:   c.id.Name(),
			DetailNode:        c.node,
			DetailNodeWeb:     c.web,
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

// noise is what YARN's diagnostics hold besides the facts: stack frames, times,
// and headings over the ends of logs.
var noise = regexp.MustCompile(`(?m)^\s+(at \S+\(.*\)|\.\.\. \d+ more)$|\[\d{4}-[\d :.-]+\]|^Last \d+ bytes of prelaunch.err :$|` +
	`Exception from container-launch\.|^Container id: .*|^Exit code: .*| ?Error file: prelaunch.err\.`)

// condense keeps each fact in YARN's diagnostics once, and of a chain of exceptions the root.
func condense(diagnostics string) string {
	const cause = "\nCaused by: "
	if i := strings.LastIndex(diagnostics, cause); i >= 0 && !strings.Contains(diagnostics, "bytes of stderr") {
		diagnostics = diagnostics[i+len(cause):]
	}
	var lines []string
	for line := range strings.Lines(noise.ReplaceAllString(diagnostics, "")) {
		if line = strings.TrimSpace(line); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return oneLine(strings.Join(lines, " "))
}

// oneLine makes text fit a status. The cause is usually at its start, and a
// task's last words at its end.
func oneLine(text string) string {
	const kept = 150
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) <= 2*kept {
		return string(line)
	}
	return string(line[:kept]) + " ... " + string(line[len(line)-kept:])
}
