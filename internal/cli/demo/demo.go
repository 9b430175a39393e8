// Package demo tells stories of two departments, on a real server that runs
// real processes. Every number that it shows is read back from that server.
// It can also keep such a server busy, for a look at the dashboard.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/terminal"
)

// The story's shape. The jobs only sleep, so any machine can play a larger one.
const (
	slots        = 4
	slotMHz      = 1000
	slotMB       = 1024
	floodJobs    = 32
	floodSeconds = "1"
	quickSeconds = "0.5"
)

var departmentStyles = map[string]terminal.Style{"A": terminal.Cyan, "B": terminal.Magenta}

// theatre is what the story is played on and shown to.
type theatre struct {
	client *api.Client
	out    io.Writer
	story  Story
}

// Run plays a story. It leaves no file or process behind, also when ctx ends early.
func Run(ctx context.Context, out io.Writer, story Story) (err error) {
	server, err := startServer(story.queues())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.close()) }()

	t := theatre{server.client, out, story}
	t.say("%s\n", terminal.Bold.Of(story.title))
	t.say(story.premise, department("A"), department("B"))
	t.say("%s", terminal.Faint.Of("These are real processes, queued by a real server at "+server.client.Address()+"."))

	without, err := t.act(ctx, story.acts[0])
	if err != nil {
		return err
	}
	with, err := t.act(ctx, story.acts[1])
	if err != nil {
		return err
	}
	return t.conclude(without, with)
}

func (t theatre) conclude(without, with time.Duration) error {
	const longestBar = 48
	bar := func(wait time.Duration) string {
		return strings.Repeat("█", max(1, int(longestBar*wait/max(without, with, 1))))
	}
	t.say("\n%s\n", terminal.Bold.Of("How long B waited"))
	waits := terminal.Table{Indent: "   "}
	waits.Row(t.story.acts[0].label, seconds(without), terminal.Red.Of(bar(without)))
	waits.Row(t.story.acts[1].label, seconds(with), terminal.Green.Of(bar(with)))
	if err := waits.Print(t.out); err != nil {
		return err
	}
	t.say("\n%s\n", terminal.Bold.Of("Your turn"))
	next := terminal.Table{Indent: "   "}
	next.Row("usher demo -ui", terminal.Faint.Of("watch a busy queue in your browser"))
	next.Row(t.story.next[0], terminal.Faint.Of(t.story.next[1]))
	next.Row("usher agent -dev", terminal.Faint.Of("start a server"))
	next.Row("usher run -wait -- echo hello", terminal.Faint.Of("in another terminal, run a job"))
	next.Row("usher queue jobs", terminal.Faint.Of("see who is next, and why"))
	return next.Print(t.out)
}

func (t theatre) say(format string, args ...any) { terminal.Printf(t.out, format+"\n", args...) }

// letRead gives a person time to read. Nobody is watching a pipe.
func (t theatre) letRead(ctx context.Context) error {
	if terminal.Is(t.out) && !ctxtime.Sleep(ctx, 1500*time.Millisecond) {
		return ctx.Err()
	}
	return nil
}

func department(name string) terminal.Styled { return departmentStyles[name].Of(name) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.1fs", d.Seconds()) }
