package scheduler

import (
	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// assumptions is what the plan that is out has taken for granted. Each decision
// of a plan sees the effects of those before it, so they are made at once, and
// undone if the state does not bear them out.
type assumptions struct {
	// jobs and tenants hold the last committed rows, until a newer one is observed.
	jobs    map[uint64]*state.Job
	tenants map[state.TenantKey]*state.Tenant
	// allocations holds those that have not been observed.
	allocations map[string]*broker.Evaluation
	evaluations []*broker.Evaluation
	// evicted holds the victims' last committed rows.
	evicted map[string]*state.Allocation
}

func newAssumptions() assumptions {
	return assumptions{
		evicted: map[string]*state.Allocation{}, jobs: map[uint64]*state.Job{}, tenants: map[state.TenantKey]*state.Tenant{}, allocations: map[string]*broker.Evaluation{},
	}
}

func (a *assumptions) confirmJob(serial uint64)          { delete(a.jobs, serial) }
func (a *assumptions) confirmTenant(key state.TenantKey) { delete(a.tenants, key) }

func (a *assumptions) confirmAllocation(id string) {
	delete(a.allocations, id)
	delete(a.evicted, id)
}

// assume makes the effects of placing one allocation, and returns its job as that leaves it.
func (s *Scheduler) assume(candidate broker.Candidate, job *state.Job, allocation *state.Allocation, evaluation *broker.Evaluation) *state.Job {
	a, now := &s.assumed, s.broker.Now()
	if _, ok := a.jobs[job.Serial]; !ok {
		a.jobs[job.Serial] = job
		a.evaluations = append(a.evaluations, evaluation)
	}
	s.broker.Charge(candidate, func(key state.TenantKey, row *state.Tenant) *state.Tenant {
		if _, ok := a.tenants[key]; !ok {
			a.tenants[key] = row
		}
		return row.Holding(s.queue.Config, key, allocation, now)
	})
	a.allocations[allocation.Id] = evaluation
	s.timeline.observe(allocation)
	s.noteJob(job.Serial, job)
	return job.Placed(allocation, now)
}

// settle undoes whatever the last plan placed and the state did not, and
// acknowledges the rest. Unscored, Plan and Snapshot do this first.
func (s *Scheduler) settle(now int64) {
	s.broker.Advance(now)
	s.timeline.now = s.broker.Now()
	s.timeline.refusals.expire(s.timeline.now)
	if t := s.timeline; t.now >= min(t.drains.changeAt, t.headroom.recheckAt) {
		t.setDrains(s.queue)
		s.recheckFeasibility()
	}
	a := &s.assumed
	for id, row := range a.evicted {
		s.timeline.observe(row)
		delete(a.evicted, id)
	}
	if s.overdueWentLast = s.queue.OverdueWentLast; len(a.evaluations) == 0 {
		return
	}
	for key, tenant := range a.tenants {
		s.broker.UpdateTenant(key, tenant)
	}
	for _, job := range a.jobs {
		s.broker.UpdateJob(job)
	}
	for id, evaluation := range a.allocations {
		s.timeline.release(id)
		s.broker.Nack(evaluation)
	}
	for _, evaluation := range a.evaluations {
		s.broker.Ack(evaluation)
	}
	clear(a.jobs)
	clear(a.tenants)
	clear(a.allocations)
	a.evaluations = a.evaluations[:0]
}
