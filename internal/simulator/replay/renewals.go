package replay

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/usher/usher/state"
)

// periodsOf returns those by which a queue's budgets renew.
func periodsOf(queue *state.QueueConfig) (periods []state.Budget_Period) {
	for _, policy := range append(slices.Clip(queue.Tenants), queue.TenantDefaults) {
		if budget := policy.GetBudget(); budget != nil && !slices.Contains(periods, budget.Period) {
			periods = append(periods, budget.Period)
		}
	}
	return periods
}

// nextRenewal returns when a budget next renews that has not done so since the last job came or ended. Once
// all have, it returns state.Never: what cannot start on an idle cluster with whole budgets never will.
func (r *replay) nextRenewal() int64 {
	next, zone := int64(state.Never), r.queue.TimeZone
	for _, period := range periodsOf(r.queue) {
		if _, day := period.Around(zone.DayOf(r.lastEvent)); zone.StartOf(day) > r.now {
			next = min(next, zone.StartOf(day))
		}
	}
	return next
}

// noteStranded tallies the jobs that still wait when the replay is over.
func (r *replay) noteStranded() {
	view := r.store.View()
	for i := 0; i < len(r.Jobs) && r.scheduler.Waiting() > 0; i++ {
		if job := view.Job(state.DefaultNamespace, strconv.Itoa(i)); job != nil && job.Queued() {
			r.stranded.add(r.Jobs[i].ID, fmt.Sprintf("its tenant is %q", r.queue.TenantOf(job)))
			if outcome := &r.outcomes[i]; !outcome.completed {
				outcome.Turn = 0 // It may have started, only to be evicted.
			}
		}
	}
}
