package convert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

// Preemption returns nil for nil. It names the job that took the room only to a caller that reaches it.
func (c *Specs) Preemption(queue string, e *state.Eviction) *api.Preemption {
	if e == nil {
		return nil
	}
	p := &api.Preemption{Rule: api.Rule(strings.ToLower(e.Rule.String())), Tenant: e.Tenant, Time: WallTime(e.EvictTime), Grace: state.Duration(e.GraceMs), Reason: e.Reason()}
	if e.JobId != "" && c.Caller.Reaches(e.Namespace, queue, e.Tenant) {
		p.JobID, p.Namespace = e.JobId, e.Namespace
		p.Reason = strings.Replace(p.Reason, "a job", fmt.Sprintf("job %q", e.JobId), 1)
	}
	return p
}

// Preempted returns nil for nil.
func (c *Specs) Preempted(queue string, row *state.Preempted) *api.Preempted {
	if row == nil {
		return nil
	}
	return &api.Preempted{Count: int(row.Count), Last: *c.Preemption(queue, row.Last)}
}

// LeavingTask describes an allocation as of a queue time.
func (c *Specs) LeavingTask(row *state.Allocation, now int64) api.LeavingTask {
	task := api.LeavingTask{Tenant: row.Tenant, NodeName: row.NodeName, RanFor: state.Duration(max(0, now-row.Since())), Preemption: c.Preemption(row.Queue, row.Eviction)}
	if c.Caller.Reaches(row.Namespace, row.Queue, row.Tenant) {
		task.JobID, task.Namespace, task.Group, task.Index = row.JobId, row.Namespace, row.Group, ArrayIndex(c.View.JobOf(row), row)
	}
	return task
}

const maxLeaving = 16

// vacating returns nil unless some of a job's allocations are nominated.
func (c *Specs) vacating(job *state.Job, now int64) *api.Vacating {
	if job.Live == 0 {
		return nil
	}
	v, named := &api.Vacating{Leaving: []api.LeavingTask{}}, []string{}
	for row := range c.View.LiveAllocationsOf(job) {
		if row.Nomination == nil {
			continue
		}
		v.Allocations++
		v.DueBy = slices.MaxFunc([]time.Time{v.DueBy, WallTime(row.CreateTime).Add(state.Duration(row.Nomination.DueAt - row.PlacedAt))}, time.Time.Compare)
		for _, id := range row.Nomination.Leaving {
			if other := c.View.Allocation(id); other.Live() && len(named) < maxLeaving && !slices.Contains(named, id) {
				named, v.Leaving = append(named, id), append(v.Leaving, c.LeavingTask(other, now))
			}
		}
	}
	if v.Allocations == 0 {
		return nil
	}
	return v
}

// describeVacating follows the words "it waits".
func describeVacating(v *api.Vacating) string {
	if len(v.Leaving) == 0 {
		return "for the room that has been vacated for it"
	}
	first := v.Leaving[0]
	whom := fmt.Sprintf("a task of tenant %q", first.Tenant)
	if first.JobID != "" {
		whom = fmt.Sprintf("job %q", first.JobID)
	}
	if len(v.Leaving) > 1 {
		whom += " and others"
	}
	return fmt.Sprintf("for %s to leave node %s", whom, first.NodeName)
}

// Drains lists those of a queue that have not ended by a wall time.
func Drains(queue *state.Queue, wall time.Time) []api.Drain {
	drains := []api.Drain{}
	for _, row := range queue.Drains {
		d := api.Drain{ID: row.Id, Queue: queue.Config.Name, Node: row.Node, From: WallTime(row.FromTime), Reason: row.Reason, Author: row.Author}
		if row.UntilAt != 0 {
			d.Until = d.From.Add(state.Duration(row.UntilAt - row.FromAt))
		}
		if d.InForce = !wall.Before(d.From); row.DeadlineAt != 0 {
			d.Deadline = d.From.Add(state.Duration(row.DeadlineAt - row.FromAt))
		}
		if d.Until.IsZero() || d.Until.After(wall) {
			drains = append(drains, d)
		}
	}
	return drains
}
