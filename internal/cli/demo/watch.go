package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/terminal"
)

// linePause keeps a wave of A's jobs, which end a moment apart, to one line.
const linePause = 700 * time.Millisecond

// scene has a department's letter for each job that runs, and for each that waits, in order.
type scene struct{ running, waiting string }

func (t theatre) look(ctx context.Context, queue string) (scene, error) {
	var s scene
	live, err := t.client.QueueAllocations(ctx, api.ListOptions{Queue: queue})
	if err != nil {
		return s, err
	}
	for _, allocation := range live.Entries {
		if t.story.fillsSlot(allocation) {
			s.running += allocation.Tenant
		}
	}
	jobs, err := t.client.QueueJobs(ctx, api.ListOptions{Queue: queue})
	if err != nil {
		return s, err
	}
	for _, job := range jobs.Entries {
		s.waiting += job.Tenant
	}
	return s, nil
}

// watch prints a line whenever the scene has changed and settled, until B's job has ended.
func (t theatre) watch(ctx context.Context, queue, quick string, submitted time.Time) (*api.Explanation, error) {
	t.say("\n   %s", terminal.Bold.Of(" TIME  RUNNING    WAITING, NEXT FIRST"))
	var shown, last scene
	var shownAt time.Time
	for clockLines := 0; ; {
		now, err := t.look(ctx, queue)
		if err != nil {
			return nil, err
		}
		e, err := t.client.Explain(ctx, quick)
		if err != nil {
			return nil, err
		}
		terminal.Erase(t.out, clockLines)
		if e.Result != nil {
			return e, nil
		}
		settled := now == last || last == (scene{})
		quickStarted := strings.Contains(now.running, "B") && !strings.Contains(shown.running, "B")
		if settled && now != shown && (quickStarted || time.Since(shownAt) > linePause) {
			shown, shownAt = now, time.Now()
			t.draw(time.Since(submitted), now)
		}
		last, clockLines = now, 0
		if terminal.Is(t.out) && e.Placement == nil {
			t.say("   %5s  %s", terminal.Faint.Of(seconds(time.Since(submitted))), terminal.Faint.Of("B is waiting"))
			clockLines = 1
		}
		if !ctxtime.Sleep(ctx, glance) {
			return nil, ctx.Err()
		}
	}
}

func (t theatre) draw(at time.Duration, s scene) {
	letters := func(text, gap string) string {
		var painted []string
		for letter := range strings.SplitSeq(text, "") {
			painted = append(painted, terminal.Paint(t.out, departmentStyles[letter], letter))
		}
		return strings.Join(painted, gap)
	}
	machine := s.running + strings.Repeat(".", max(0, slots-len(s.running)))
	line := fmt.Sprintf("   %5s  [%s]  %s", seconds(at), letters(machine, " "), letters(s.waiting, ""))
	fmt.Fprintln(t.out, strings.TrimRight(line, " "))
}
