package nomad

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/internal/tracking"
)

func killTimeout(task *api.Task) time.Duration { return *cmp.Or(task.KillTimeout, new(5*time.Second)) }

// killOverdue sends SIGKILL to the tasks whose time is up, and says when the next one's is. In a queue that
// preempts, Nomad has the longer of the grace and the kill_timeout, and only one of them applies to this stop.
func (t *tracker) killOverdue(ctx context.Context, n news) (next time.Time) {
	if !t.sealed || n.alloc == nil || n.alloc.ended() || n.grace == nil && t.allocation.GetGrace() == nil {
		return next
	}
	for name, task := range n.alloc.TaskStates {
		if end, _ := endingOf(task); end != killed || task.State != "running" {
			continue
		}
		due, known := t.killAt[name]
		if !known {
			if patience, ok := t.patience(name, n); ok {
				due = time.Now().Add(patience)
			}
		}
		if !due.IsZero() && !time.Now().Before(due) {
			due = time.Time{}
			// If this fails, as it does without the alloc-lifecycle capability, Nomad kills the task a little later.
			_ = t.session.engine.call(ctx, func(ctx context.Context) error {
				query := t.job.query()
				return t.session.engine.client.Allocations().Signal(&api.Allocation{ID: n.alloc.ID}, query.WithContext(ctx), name, "SIGKILL")
			})
		}
		t.killAt[name], next = due, tracking.Earliest(next, due)
	}
	return next
}

// patience is how long a task may take over this stop. It is not known for a stop that came without its job and is no preemption.
func (t *tracker) patience(name string, n news) (patience time.Duration, known bool) {
	task := new(api.Task)
	if work, err := workload.Decode(t.allocation); err == nil {
		if at := slices.IndexFunc(work.Group.Tasks, func(task *api.Task) bool { return task.Name == name }); at >= 0 {
			task, known = work.Group.Tasks[at], true
		}
	}
	if n.grace != nil {
		return task.ShutdownDelay + n.grace.AsDuration(), true
	}
	return task.ShutdownDelay + killTimeout(task), known
}
