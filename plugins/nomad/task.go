package nomad

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

// mainTasksDead is the event that a sidecar gets before it is killed.
const mainTasksDead = "Main Tasks Dead"

// ending is what brought a task's latest run to its end.
type ending int

const (
	// unexplained is also that of a task that has not ended.
	unexplained ending = iota
	byItself
	// withGroup is that of a task that others in its group took with them.
	withGroup
	// forRestart is that of a task that Nomad signalled, and did not start again.
	forRestart
	killed
	// killedAsFailed is that of a task whose template, identity or the like broke.
	killedAsFailed
)

// endingOf reads a task's events, of which Nomad keeps the last ten. It also
// returns the event that decided. Nomad may run a task several times in place,
// and only the last run counts, but a task that it is killing runs no more.
func endingOf(task *api.TaskState) (end ending, cause *api.TaskEvent) {
	for _, event := range task.Events {
		alive := end == unexplained || end == forRestart
		switch event.Type {
		case api.TaskRestarting, api.TaskStarted:
			end, cause = unexplained, nil
		case api.TaskRestartSignal:
			if alive {
				end, cause = forRestart, event
			}
		case api.TaskTerminated:
			if end == unexplained {
				end, cause = byItself, event
			}
		case api.TaskLeaderDead, api.TaskSiblingFailed, mainTasksDead:
			if alive {
				return withGroup, event
			}
		case api.TaskKilling:
			if alive && event.FailsTask {
				return killedAsFailed, event
			} else if alive {
				return killed, event
			}
		case api.TaskKilled:
			// A task that has finished once before is killed with no earlier word.
			if alive || !slices.ContainsFunc(task.Events, func(e *api.TaskEvent) bool { return e.Type == api.TaskKilling }) {
				return killed, event
			}
		}
	}
	return end, cause
}

// cutShort reports whether a task of an allocation that has ended was kept from
// finishing, by something outside its group.
func cutShort(task *api.TaskState) bool {
	end, _ := endingOf(task)
	return end == killed || end == forRestart || end == unexplained && !task.Failed && !task.StartedAt.IsZero()
}

// describe says how a task ended, in words that follow its name. Everyone sees
// the summary. The whole is for the job's owner, since the error of a template
// or a hook may quote secrets.
func describe(task *api.TaskState) (summary, whole string) {
	failed := "failed"
	if task.StartedAt.IsZero() {
		failed = "could not start"
	}
	end, cause := endingOf(task)
	if end == unexplained && task.Failed {
		cause = lastComplaint(task)
	}
	switch code, _ := exitOf(task); {
	case end == forRestart:
		summary = "was ended by Nomad: " + tracking.OneLine(cause.DisplayMessage)
	case end == killedAsFailed, end == unexplained && cause != nil:
		whole = failed + ": " + tracking.OneLine(cause.DisplayMessage)
		if slices.Contains([]string{api.TaskDriverFailure, api.TaskSetupFailure, api.TaskArtifactDownloadFailed}, cause.Type) {
			return whole, whole
		}
		return failed + ": Nomad could not prepare its config, templates or secrets", whole
	case lastExit(task) == nil && task.Failed:
		summary = failed
	case lastExit(task) == nil:
	case lastExit(task).Details["oom_killed"] == "true":
		summary = "ran out of memory"
	default:
		summary = fmt.Sprintf("exited with code %d", code)
	}
	return summary, summary
}

func lastComplaint(task *api.TaskState) *api.TaskEvent {
	routine := []string{api.TaskNotRestarting, api.TaskKilled, api.TaskReceived, api.TaskSetup, api.TaskStarted}
	for _, event := range slices.Backward(task.Events) {
		if !slices.Contains(routine, event.Type) {
			return event
		}
	}
	return nil
}

// lastExit is nil unless the task's latest run has exited.
func lastExit(task *api.TaskState) *api.TaskEvent {
	for _, event := range slices.Backward(task.Events) {
		switch event.Type {
		case api.TaskTerminated:
			return event
		case api.TaskStarted, api.TaskRestarting:
			return nil
		}
	}
	return nil
}

func exitOf(task *api.TaskState) (code, signal int32) {
	if event := lastExit(task); event != nil {
		code, _ := strconv.ParseInt(event.Details["exit_code"], 10, 32)
		signal, _ := strconv.ParseInt(event.Details["signal"], 10, 32)
		if signal > 0 {
			code = 128 + signal
		}
		return int32(code), int32(signal)
	}
	if task.Failed {
		return 1, 0
	}
	return 0, 0
}

// firstStart is the earliest start that a task's state still shows, or zero.
func firstStart(task *api.TaskState) time.Time {
	for _, event := range task.Events {
		if event.Type == api.TaskStarted {
			return tracking.Earliest(task.StartedAt, time.Unix(0, event.Time))
		}
	}
	return task.StartedAt
}

// lastFinish is zero while a task runs. Nomad's FinishedAt stays that of the first run that ended.
func lastFinish(task *api.TaskState) time.Time {
	if task.State != "dead" {
		return time.Time{}
	}
	if exit := lastExit(task); exit != nil && time.Unix(0, exit.Time).After(task.FinishedAt) {
		return time.Unix(0, exit.Time)
	}
	return task.FinishedAt
}

// tasks lists those that have started or failed to.
func (a *alloc) tasks() []*allocator.TaskStatus {
	if a == nil {
		return nil
	}
	var tasks []*allocator.TaskStatus
	for _, name := range slices.Sorted(maps.Keys(a.TaskStates)) {
		if task := a.TaskStates[name]; !task.StartedAt.IsZero() || task.Failed {
			status := &allocator.TaskStatus{Name: name, StartedAt: timestamp(task.StartedAt), FinishedAt: timestamp(lastFinish(task))}
			if status.FinishedAt != nil {
				status.ExitCode, status.Signal = exitOf(task)
				_, status.Message = describe(task)
			}
			tasks = append(tasks, status)
		}
	}
	return tasks
}

func timestamp(at time.Time) *timestamppb.Timestamp {
	if at.IsZero() {
		return nil
	}
	return timestamppb.New(at)
}
