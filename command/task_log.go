package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

var errLogCut = errors.New("the log was cut off")

// taskLog is one output stream of one task.
type taskLog struct {
	client                   *api.Client
	allocation, task, stream string
}

// copy writes the log from offset bytes after its "start" or before its "end".
func (l taskLog) copy(ctx context.Context, w io.Writer, origin string, offset int, follow bool) error {
	query := reading(ctx)
	query.Params = map[string]string{
		"task": l.task, "type": l.stream, "origin": origin, "offset": strconv.Itoa(offset), "follow": strconv.FormatBool(follow),
	}
	body, err := l.client.Nomad().Raw().Response("/v1/client/fs/logs/"+url.PathEscape(l.allocation), query)
	if err != nil {
		return err
	}
	defer body.Close()
	for frames := json.NewDecoder(body); ; {
		var frame nomad.StreamFrame
		if err := frames.Decode(&frame); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return advise(fmt.Errorf("%w: %v", errLogCut, err), "The task is not affected. Read it again with `usher job logs`.")
		}
		if _, err := w.Write(frame.Data); err != nil {
			return err
		}
	}
}

// follow writes the whole log until its task ends. After an outage it goes on from where it was.
func (l taskLog) follow(cmd *cobra.Command, w io.Writer) error {
	counted := &countingWriter{w: w}
	_, err := persist(cmd, func() (any, error) { return nil, l.copy(cmd.Context(), counted, "start", counted.n, true) })
	return err
}

type countingWriter struct {
	w io.Writer
	n int
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += n
	return n, err
}

// tail writes the log's last lines. The server counts only bytes, so it asks for ever more of them.
func (l taskLog) tail(ctx context.Context, w io.Writer, lines int, follow bool) error {
	for window := 16 << 10; ; window *= 4 {
		var end bytes.Buffer
		if err := l.copy(ctx, &end, "end", window, false); err != nil {
			return err
		}
		last := lastLines(end.Bytes(), lines)
		if len(last) >= window {
			continue
		}
		if follow {
			return l.copy(ctx, w, "end", len(last), true)
		}
		_, err := w.Write(last)
		return err
	}
}

func lastLines(text []byte, lines int) []byte {
	start := len(text)
	for ; lines > 0 && start > 0; lines-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:]
}
