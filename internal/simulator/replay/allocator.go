package replay

import (
	"cmp"
	"container/heap"
	"fmt"
	"time"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// carryOut plays the allocator. It reports whether another plan could follow at the same instant.
func (r *replay) carryOut(plan *state.Plan) (more bool) {
	for _, id := range plan.Withdrawn {
		delete(r.byFirstID, id)
	}
	for _, id := range plan.Cleared {
		if t := r.byFirstID[id]; t != nil {
			r.start(t)
		}
	}
	more = len(plan.Withdrawn)+len(plan.Cleared) > 0
	placed := 0
	for _, placement := range plan.Placements {
		for _, victim := range placement.Victims {
			if t := r.byFirstID[victim.AllocationId]; t != nil {
				r.evict(t, victim.Eviction.GraceMs)
			}
		}
		t, first := &try{allocations: placement.Allocations}, placement.Allocations[0]
		if placed += len(t.allocations); r.queue.Preemption != nil {
			r.byFirstID[first.Id] = t
		}
		if first.Nomination == nil {
			r.start(t)
		} else {
			more = true // Its victims count towards the plan's size too.
		}
	}
	return more || placed >= scheduler.PlanSize
}

func (r *replay) start(t *try) {
	first := t.allocations[0]
	index := indexOf(first.JobId)
	job, outcome := &r.Jobs[index], &r.outcomes[index]
	run := min(job.Run, cmp.Or(first.TimeLimitMs, job.Run))
	t.start, t.end = r.now, r.now+run
	heap.Push(&r.running, t)
	if outcome.Turn > 0 {
		return
	}
	r.turns++
	outcome.Turn = r.turns
	if run < job.Run && job.Limit == 0 {
		r.cut.add(job.ID, fmt.Sprintf("it has no limit of its own, and ran for %v", time.Duration(job.Run)*time.Millisecond))
	}
	if r.started != nil {
		r.started()
	}
}

// evict assumes the worst of a victim, since a log does not tell: it takes the whole grace, and saves nothing.
func (r *replay) evict(t *try, grace int64) {
	t.evicted, t.end = true, r.now+grace
	if limit := t.allocations[0].TimeLimitMs; limit > 0 {
		t.end = min(t.end, t.start+limit)
	}
	heap.Fix(&r.running, t.place)
}

var (
	succeeded = &state.Status{State: state.Allocation_SUCCEEDED}
	stopped   = &state.Status{State: state.Allocation_STOPPED}
)

// endTries reports those that are due.
func (r *replay) endTries() error {
	var updates []*state.UpdateAllocations_Update
	ended := make([]*try, 0, 4)
	for len(r.running) > 0 && r.running[0].end <= r.now {
		t, status := heap.Pop(&r.running).(*try), succeeded
		if ended = append(ended, t); t.evicted {
			status = stopped
		}
		for _, allocation := range t.allocations {
			updates = append(updates, &state.UpdateAllocations_Update{AllocationId: allocation.Id, Status: status})
		}
		delete(r.byFirstID, t.allocations[0].Id)
		r.outcomes[indexOf(t.allocations[0].JobId)].add(t)
	}
	if updates == nil {
		return nil
	}
	r.lastEvent = r.now
	report := &state.UpdateAllocations{Queue: r.queue.Name, Updates: updates}
	err := r.apply(&state.Command{Action: &state.Command_UpdateAllocations{UpdateAllocations: report}})
	for _, t := range ended {
		// A job of several placements is left to be collected.
		first := t.allocations[0]
		job := r.batch.View().JobOf(first)
		if job != nil && job.Finished() && int(r.Jobs[indexOf(job.Id)].Count) == len(t.allocations) && first.Attempts.GetPlacements() == 0 {
			r.batch.Discard(job, t.allocations)
		}
	}
	r.batch.TakeChanges() // The scheduler has forgotten them already.
	return err
}
