package httpapi

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// taskLogs serves tasks' output from their allocators.
type taskLogs struct{ server *leader.Server }

const logHeartbeat = time.Second

func (l *taskLogs) streamLogs(r *request) (any, error) {
	view, row, err := r.readNamedAllocation()
	if err != nil {
		return nil, err
	}
	if !r.caller().OpensAllocation(view, row) {
		return nil, denied("the logs of job %q are for its owner, %s: ask them or an admin", row.JobId, row.Owner.Name)
	}
	query, err := logsRequest(r, view, row)
	if err != nil {
		return nil, err
	}

	var out *stream
	if r.flag("plain") {
		out = newStream(r, "text/plain; charset=utf-8", logHeartbeat, nil)
		err = l.server.Logs(r.Context(), query, out)
	} else {
		out = newStream(r, "application/json", logHeartbeat, emptyFrame)
		frames := &logFrames{out: out, file: fmt.Sprintf("alloc/logs/%s.%s.0", query.Task, r.param("type")), placed: !query.FromEnd}
		if frames.placed {
			frames.offset = query.Offset
		}
		err = l.server.Logs(r.Context(), query, frames)
	}
	if out.close() && err != nil {
		// The status has gone out, so only a cut connection can say that the log is not whole.
		panic(http.ErrAbortHandler)
	}
	if err != nil && statusOf(err) == http.StatusInternalServerError {
		return nil, refuse(http.StatusBadGateway, "the allocator cannot serve this log: %v; \"usher plugin status\" shows whether it is working", err)
	}
	return nil, err
}

func logsRequest(r *request, view *state.View, row *state.Allocation) (*allocator.LogsRequest, error) {
	offset, err := r.number("offset")
	if err != nil {
		return nil, err
	}
	kind, origin := r.param("type"), r.param("origin")
	if kind != "stdout" && kind != "stderr" {
		return nil, invalid("type must be stdout or stderr, not %.40q", kind)
	}
	if origin != "" && origin != "start" && origin != "end" {
		return nil, invalid("origin must be start or end, not %.40q", origin)
	}
	var tasks []string
	for _, task := range row.Status.GetTasks() {
		tasks = append(tasks, task.Name)
	}
	for _, task := range r.specs(view).Allocation(row).Job.LookupTaskGroup(row.Group).Tasks {
		if !slices.Contains(tasks, task.Name) {
			tasks = append(tasks, task.Name)
		}
	}
	if !slices.Contains(tasks, r.param("task")) {
		return nil, invalid("allocation %s has no task %.80q: its tasks are %q; name one of those", row.Id, r.param("task"), tasks)
	}
	return &allocator.LogsRequest{
		AllocationId: row.Id, Task: r.param("task"), Stderr: kind == "stderr",
		Offset: offset, FromEnd: origin == "end", Follow: r.flag("follow"),
	}, nil
}

// logFrames wraps each write in one of Nomad's frames.
type logFrames struct {
	out    *stream
	file   string
	offset int64
	// placed is set if offset counts from the log's first byte.
	placed bool
}

// At sends a frame without data, which Nomad's clients pass over.
func (f *logFrames) At(offset int64) error {
	frame := &api.LogFrame{File: f.file, Offset: offset, FileEvent: api.LogStarts}
	if f.placed {
		frame.FileEvent, frame.Dropped = api.LogDropped, offset-f.offset
	}
	if f.offset, f.placed = offset, true; frame.FileEvent == api.LogDropped && frame.Dropped <= 0 {
		return nil
	}
	return f.out.send(frame)
}

func (f *logFrames) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	f.offset += int64(len(data))
	if err := f.out.send(&api.LogFrame{File: f.file, Offset: f.offset, Data: data}); err != nil {
		return 0, err
	}
	return len(data), nil
}
