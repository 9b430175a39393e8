package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
)

// taskLog is a reader's place in one output stream of one task.
type taskLog struct {
	cmd                      *cobra.Command
	client                   *api.Client
	allocation, task, stream string

	offset int64
	// gapped is set once output has been passed over.
	gapped bool
}

func (l *taskLog) describe() (*nomad.Allocation, error) {
	return remote.Persist(l.cmd, func() (*nomad.Allocation, error) {
		allocation, _, err := l.client.Nomad().Allocations().Info(l.allocation, remote.Reading(l.cmd.Context()))
		return allocation, err
	})
}

// notePreemption reports whether a try whose output has ended was preempted, and if so tells the reader.
func (l *taskLog) notePreemption() bool {
	allocation, err := l.describe()
	if err != nil || allocation.DesiredStatus != nomad.AllocDesiredStatusEvict {
		return false
	}
	console.Note(l.cmd, "%s was %s. Waiting for its next try.", allocation.JobID, allocation.DesiredDescription)
	return true
}

// read calls use for each frame from offset bytes after the log's "start" or before its "end".
func (l *taskLog) read(origin string, offset int64, follow bool, use func(api.LogFrame) error) error {
	query := remote.Reading(l.cmd.Context())
	query.Params = map[string]string{
		"task": l.task, "type": l.stream, "origin": origin, "offset": strconv.FormatInt(offset, 10), "follow": strconv.FormatBool(follow),
	}
	body, err := l.client.Nomad().Raw().Response("/v1/client/fs/logs/"+url.PathEscape(l.allocation), query)
	if err != nil {
		return err
	}
	defer body.Close()
	for frames := json.NewDecoder(body); ; {
		var frame api.LogFrame
		if err := frames.Decode(&frame); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return exit.Advise(fmt.Errorf("%w: %v", remote.ErrLogCut, err), "The task is not affected. Read it again with `usher job logs`.")
		}
		if err := use(frame); err != nil {
			return err
		}
	}
}

// copy writes the rest of the log. To follow is to do so until its task ends, through any outage.
func (l *taskLog) copy(w io.Writer, follow bool) error {
	once := func() (any, error) {
		return nil, l.read("start", l.offset, follow, func(frame api.LogFrame) error {
			l.skip(frame.Dropped)
			n, err := w.Write(frame.Data)
			l.offset += int64(n)
			return err
		})
	}
	if !follow {
		_, err := once()
		return err
	}
	_, err := remote.Persist(l.cmd, once)
	return err
}

func (l *taskLog) skip(dropped int64) {
	if dropped <= 0 {
		return
	}
	where := "the first " + strconv.FormatInt(dropped, 10) + " bytes of " + l.stream
	if l.offset > 0 {
		where = fmt.Sprintf("%d bytes of %s, after byte %d", dropped, l.stream, l.offset)
	}
	console.Warn(l.cmd.ErrOrStderr(), "log rotation has dropped "+where+"; a task's logs block sets how much is kept")
	l.offset, l.gapped = l.offset+dropped, true
}

// tail writes the log's last lines. The server counts only bytes, so it asks for ever more of them.
func (l *taskLog) tail(w io.Writer, lines int, follow bool) error {
	var end logEnd
	var err error
	for window := int64(16 << 10); ; window *= 4 {
		read := func() (logEnd, error) { return l.readEnd(window) }
		if follow {
			end, err = remote.Persist(l.cmd, read)
		} else {
			end, err = read()
		}
		if err != nil {
			return err
		}
		if int64(len(lastLines(end.text, lines))) < window {
			break
		}
	}
	last := lastLines(end.text, lines)
	if end.gapped && lines > 0 && len(last) == len(end.text) {
		l.skip(end.offset - int64(len(last)))
	}
	if follow && !end.placed {
		// Only counting tells where this allocator's log ends. It may have grown, so the lines are read again.
		err := l.read("start", 0, false, func(frame api.LogFrame) error {
			l.offset = max(l.offset, frame.Offset-int64(len(last)))
			return nil
		})
		if err != nil {
			return err
		}
		return l.copy(w, true)
	}
	if _, err := w.Write(last); err != nil || !follow {
		return err
	}
	l.offset = end.offset
	return l.copy(w, true)
}

// logEnd is the last unbroken stretch of a log.
type logEnd struct {
	text []byte
	// offset is where it ends, if placed.
	offset         int64
	placed, gapped bool
}

func (l *taskLog) readEnd(window int64) (end logEnd, err error) {
	err = l.read("end", window, false, func(frame api.LogFrame) error {
		switch frame.FileEvent {
		case api.LogStarts:
			end.placed = true
		case api.LogDropped:
			end.text, end.gapped = nil, true
		}
		end.text, end.offset = append(end.text, frame.Data...), max(end.offset, frame.Offset)
		return nil
	})
	return end, err
}

func lastLines(text []byte, lines int) []byte {
	start := len(text)
	for ; lines > 0 && start > 0; lines-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:]
}
