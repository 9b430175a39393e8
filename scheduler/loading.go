package scheduler

import (
	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// New builds a scheduler from the state. The queue need not be the one in the
// view, so that a config can be tried before it is applied.
func New(view *state.View, queue *state.Queue, now int64) *Scheduler {
	return Load(view, queue, now, func(*Scheduler) bool { return true })
}

// loadStep is few enough jobs for all their rows to stay in the processor's cache.
const loadStep = 1024

// Load is New for a long queue. It calls score before the first job and after every so many jobs, and
// returns nil if that returns false. Having their questions answered then is
// several times as fast as fetching each job from memory again for each weight.
func Load(view *state.View, queue *state.Queue, now int64, score func(*Scheduler) bool) *Scheduler {
	s := &Scheduler{queue: queue, timeline: newTimeline(now), overdueWentLast: queue.OverdueWentLast, assumed: newAssumptions()}
	s.TakeOver()
	s.broker = broker.New(queue.Config, s.timeline.check, now)
	s.broker.SetJobs(view)
	s.timeline.configure(queue.Config)
	s.timeline.setDrains(queue)
	s.searches.wakeAt = state.Never
	s.reprice()
	name := queue.Config.Name
	for tenant := range view.TenantRows(name) {
		s.broker.UpdateTenant(tenant.Key(), tenant)
	}
	for row := range view.RunTimes(name) {
		s.broker.UpdateRunTimes(row.Tenant, row.Owner, row)
	}
	if !score(s) {
		return nil
	}
	step := make([]*state.Job, 0, loadStep)
	for job := range view.UnfinishedIn(name) {
		if step = append(step, job); len(step) < loadStep {
			continue
		}
		s.broker.SetJobs(readJobs(view, step))
		if s.take(view, step); !score(s) {
			return nil
		}
		step = step[:0]
	}
	s.broker.SetJobs(view)
	s.take(view, step)
	for allocation := range view.LiveAllocations(name) {
		s.timeline.observe(allocation)
		s.noteJob(allocation.JobSerial, view.JobOf(allocation))
	}
	return s
}

// justRead spares the questions about some jobs from having the view decode each again.
type justRead struct {
	view *state.View
	jobs map[state.JobID]*state.Job
}

func readJobs(view *state.View, jobs []*state.Job) justRead {
	read := justRead{view, make(map[state.JobID]*state.Job, len(jobs))}
	for _, job := range jobs {
		read.jobs[job.Key()] = job
	}
	return read
}

func (r justRead) Job(namespace, id string) *state.Job {
	if job := r.jobs[state.JobID{Namespace: namespace, ID: id}]; job != nil {
		return job
	}
	return r.view.Job(namespace, id)
}

func (s *Scheduler) take(view *state.View, jobs []*state.Job) {
	for _, job := range jobs {
		if !job.Queued() && job.Live == 0 && !job.IsParent() {
			continue
		}
		s.broker.UpdateJob(job)
		s.noteExpedited(job.Serial, job)
		s.timeline.refusals.recall(view, job, s.broker.Now())
	}
}
