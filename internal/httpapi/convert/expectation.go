package convert

import (
	"fmt"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

var likenessWords = []string{
	state.RunTimes_WORK_SIZE_LIMIT: "of the same work, size and time limit",
	state.RunTimes_WORK:            "of the same work",
	state.RunTimes_SIZE_LIMIT:      "of the same size and time limit",
	state.RunTimes_LIMIT:           "with the same time limit",
	state.RunTimes_OWNER:           "of any kind",
}

// expectation is for the next placement of a job that has one left, and else for its oldest live allocation.
func expectation(view *state.View, job *state.Job, now int64) *api.Expectation {
	group, _ := job.NextGroup(now)
	var running *state.Allocation
	if group < 0 {
		if running = view.OldestLiveAllocation(job); running == nil {
			return nil
		}
		if group = job.Spec.GroupIndex(running.Group); group < 0 {
			return nil
		}
	}
	learned := view.Expectation(job, group)
	e := &api.Expectation{Group: job.Spec.Groups[group].Name, Runs: []time.Duration{}}
	runMs := learned.RunMs
	switch {
	case running != nil && running.ExpectedMs != 0:
		if runMs, e.Basis = running.ExpectedRun(now), "as learned from like jobs before it started"; runMs > running.ExpectedMs {
			e.Basis = fmt.Sprintf("it has outlived the %v that was expected of it", state.Duration(running.ExpectedMs).Round(time.Second/10))
		}
	case running != nil && view.ExpectedRun(running, now) != runMs:
		runMs, e.Basis = view.ExpectedRun(running, now), "it has run for longer than like jobs did"
	case len(learned.Runs) > 0:
		e.Basis = "from its owner's last run " + likenessWords[learned.Likeness]
		if len(learned.Runs) > 1 {
			e.Basis = fmt.Sprintf("from its owner's last %d runs %s", len(learned.Runs), likenessWords[learned.Likeness])
		}
		for _, run := range learned.Runs {
			e.Runs = append(e.Runs, state.Duration(run))
		}
	case view.Queue(job.Spec.Queue).GetConfig().GetFixedRunTimes():
		e.Basis = "the queue does not learn run times, so a time limit stands in"
	default:
		e.Basis = "none of its owner's jobs has run to its end yet, so a time limit stands in"
	}
	if runMs != state.Never {
		e.RunTime = state.Duration(runMs)
	}
	return e
}
