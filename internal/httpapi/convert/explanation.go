package convert

import (
	"fmt"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

// Explanation says where a job stands. waiting is nil unless it has a place in its queue. now is queue time.
func (c *Specs) Explanation(job *state.Job, waiting *api.Waiting, now int64) *api.Explanation {
	view := c.View
	e := &api.Explanation{ID: job.Id, Namespace: job.Namespace, Queue: job.Spec.Queue, Owner: job.Owner.GetName(), Status: job.Status(), Placement: Placement(job.Choice, job.StartTime)}
	// A finished job may outlive its queue.
	if queue := view.Queue(job.Spec.Queue); queue != nil {
		e.Tenant = queue.Config.TenantOf(job)
	}
	e.Requests, e.Holding, e.Expectation = requests(job.Spec), holding(view, job), expectation(view, job, now)
	e.Vacating, e.Preempted = c.vacating(job, now), c.Preempted(job.Spec.Queue, job.Preempted)
	switch {
	case job.Finished():
		e.Result = ResultOfJob(job)
		e.Summary = summarizeResult(e.Result)
	case job.Stopped:
		e.Summary = "it was stopped, and its allocations are ending"
	case job.IsParent():
		e.Summary = summarizeParent(job)
	case job.Queued() && waiting != nil:
		e.Waiting = waiting
		e.Summary = fmt.Sprintf("it waits at position %d of %d: %s", waiting.Position, waiting.Total, waiting.Reason)
		if job.Live > 0 {
			e.Summary = fmt.Sprintf("%d of its allocations are live, and for %d more %s", job.Live, waiting.Unplaced, e.Summary)
		}
	case e.Vacating != nil:
		e.Summary = "it waits " + describeVacating(e.Vacating)
	case job.Curtailed:
		e.Summary = "what it had waiting was stopped, and the rest is running"
	case e.Preempted != nil && view.OldestLiveAllocation(job).GetEviction() != nil:
		e.Summary = "it is being " + e.Preempted.Last.Reason + ", and will wait for another turn"
	case job.Live > 0:
		e.Summary = "it is running"
	default:
		e.Summary = "it waits, and has only just been queued or changed: ask again"
	}
	e.Summary += describeStages(job)
	return e
}

// ExplanationOfRecord is for a job of which only the history tells.
func (c *Specs) ExplanationOfRecord(row *state.Record) *api.Explanation {
	result := ResultOfRecord(row, c.View.Header().JobsIndex)
	return &api.Explanation{
		ID: row.JobId, Namespace: row.Namespace, Queue: row.Queue, Tenant: row.Tenant, Owner: row.Owner, Status: state.StatusDead,
		Summary: summarizeResult(result), Placement: Placement(row.Choice, row.StartTime), Result: result, FromHistory: true, Record: c.Record(row),
		Preempted: c.Preempted(row.Queue, row.Preempted),
	}
}

func summarizeParent(job *state.Job) string {
	summary := fmt.Sprintf("it never runs itself; of its children %d wait, %d run and %d have ended", job.Children.Pending, job.Children.Running, job.Children.Dead)
	if job.Held {
		summary += "; it is held, so it gets no new ones"
	}
	return summary
}

var outcomeSummaries = map[api.Outcome]string{
	api.Succeeded: "it succeeded",
	api.Failed:    "it failed",
	api.TimedOut:  "it ran past its time limit",
	api.Stopped:   "it was stopped",
	api.Skipped:   "it never started",
}

func summarizeResult(result *api.JobResult) string {
	summary := outcomeSummaries[result.Outcome]
	if result.Message != "" && result.Outcome != api.Stopped {
		summary += ": " + result.Message
	}
	return summary
}
