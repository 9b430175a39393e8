// Package demo tells the story of two departments, on a real server that runs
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
}

// Run plays the story. It leaves no file or process behind, also when ctx ends early.
func Run(ctx context.Context, out io.Writer) (err error) {
	server, err := startServer(storyQueues())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.close()) }()

	t := theatre{server.client, out}
	t.say("%s\n", terminal.Bold.Of("Two departments share one machine"))
	t.say("It has room for %d jobs at once. Department %s floods it with %d jobs of %ss,", slots, department("A"), floodJobs, floodSeconds)
	t.say("then department %s submits one quick job. How long does %s wait?", department("B"), department("B"))
	t.say("%s", terminal.Faint.Of("These are real processes, queued by a real server at "+server.client.Address()+"."))

	without, err := t.act(ctx, "1. Without weights: first come, first served", unweightedQueue)
	if err != nil {
		return err
	}
	with, err := t.act(ctx, "2. With weights: the same jobs, scored by age, size and each department's usage", weightedQueue)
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
	waits.Row("without weights", seconds(without), terminal.Red.Of(bar(without)))
	waits.Row("with weights", seconds(with), terminal.Green.Of(bar(with)))
	if err := waits.Print(t.out); err != nil {
		return err
	}
	t.say("\n%s\n", terminal.Bold.Of("Your turn"))
	next := terminal.Table{Indent: "   "}
	next.Row("usher demo -ui", terminal.Faint.Of("watch a busy queue in your browser"))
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
