package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/cli/scoretable"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/terminal"
)

const (
	glance = 50 * time.Millisecond
	// actLimit ends an act that is stuck. On a busy machine one takes a tenth of it.
	actLimit = 2 * time.Minute
)

// act plays the story on one queue, and returns how long B's job waited.
func (t theatre) act(ctx context.Context, a act) (time.Duration, error) {
	queue := a.queue
	ctx, cancel := context.WithTimeout(ctx, actLimit)
	defer cancel()
	if err := t.letRead(ctx); err != nil {
		return 0, err
	}
	t.say("\n%s\n", terminal.Bold.Of(a.title))

	if t.story.background != nil {
		id := queue + "-cpu"
		if err := t.start(ctx, queue, t.story.background(id)); err != nil {
			return 0, err
		}
		//nolint:errcheck // It ends with the server at the latest.
		defer t.client.Nomad().Jobs().Deregister(id, false, new(nomad.WriteOptions).WithContext(ctx))
	}
	if err := t.flood(ctx, queue); err != nil {
		return 0, fmt.Errorf("filling the machine: %w", err)
	}
	quick := queue + "-b"
	if err := t.submit(ctx, queue, t.story.job(quick, "B", quickSeconds)); err != nil {
		return 0, err
	}
	submitted := time.Now()
	if err := t.showScores(ctx, queue, quick); err != nil {
		return 0, err
	}
	e, err := t.watch(ctx, queue, quick, submitted)
	if err != nil {
		return 0, fmt.Errorf("waiting for B's job: %w", err)
	}
	if e.Result.Outcome != api.Succeeded {
		return 0, fmt.Errorf("the quick job did not succeed (%s); the demo needs a sleep command in /usr/bin or /bin", e.Result.Message)
	}
	t.say("\n   %s started after %s, with a score of %s.",
		department("B"), terminal.Bold.Of(seconds(e.Placement.Waited)), scoretable.Points(e.Placement.AdjustedPriority))
	_, err = t.client.StopWaiting(ctx, api.StopRequest{Queue: queue, Tenant: "A"})
	return e.Placement.Waited, err
}

// flood queues A's jobs and waits until they fill the machine. The queue is
// paused meanwhile, so that both acts begin alike however slow the disk is.
func (t theatre) flood(ctx context.Context, queue string) error {
	if err := t.client.PauseQueue(ctx, queue); err != nil {
		return err
	}
	for i := range floodJobs {
		if err := t.submit(ctx, queue, t.story.job(fmt.Sprintf("%s-a%02d", queue, i+1), "A", floodSeconds)); err != nil {
			return err
		}
	}
	if err := t.client.ResumeQueue(ctx, queue); err != nil {
		return err
	}
	for {
		now, err := t.look(ctx, queue)
		if err != nil || len(now.running) == slots {
			return err
		}
		if !ctxtime.Sleep(ctx, glance/5) {
			return ctx.Err()
		}
	}
}

func (t theatre) submit(ctx context.Context, queue string, job *nomad.Job) error {
	job.NodePool = &queue
	_, _, err := t.client.Nomad().Jobs().Register(job, new(nomad.WriteOptions).WithContext(ctx))
	return err
}

// start submits a job, and waits until it is placed.
func (t theatre) start(ctx context.Context, queue string, job *nomad.Job) error {
	if err := t.submit(ctx, queue, job); err != nil {
		return err
	}
	for {
		if e, err := t.client.Explain(ctx, *job.ID); err != nil || e.Placement != nil {
			return err
		}
		if !ctxtime.Sleep(ctx, glance/5) {
			return ctx.Err()
		}
	}
}

// showScores prints the top of the queue and B's job, as `usher queue jobs` does.
func (t theatre) showScores(ctx context.Context, queue, quick string) error {
	for {
		page, err := t.client.QueueJobs(ctx, api.ListOptions{Queue: queue})
		if err != nil {
			return err
		}
		jobs := page.Entries
		at := slices.IndexFunc(jobs, func(job api.QueueJob) bool { return job.ID == quick })
		if at < 0 {
			return nil // It has started already.
		}
		shown := slices.DeleteFunc(slices.Clone(jobs), func(job api.QueueJob) bool { return job.Position > 3 && job.ID != quick })
		for i := range shown {
			shown[i].ID = strings.TrimPrefix(shown[i].ID, queue+"-")
			shown[i].Reason, _, _ = strings.Cut(shown[i].Reason, ";") // The rest would not fit in 80 columns.
		}
		table, assumed := scoretable.Queue(shown)
		if assumed {
			if !ctxtime.Sleep(ctx, glance/5) {
				return ctx.Err()
			}
			continue // The weights have yet to answer.
		}
		if behind := len(jobs) - 1 - at; behind > 0 {
			t.say("   %s, so %s's job overtakes %d of %s's.\n", t.story.ahead, department("B"), behind, department("A"))
		} else {
			t.say("   %s, so %s's job queues behind %d of %s's.\n", t.story.behind, department("B"), at, department("A"))
		}
		table.Indent = "   "
		return table.Print(t.out)
	}
}
