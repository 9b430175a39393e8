package scheduler

import (
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// Scheduler takes the decisions of one queue.
type Scheduler struct {
	queue    *state.Queue
	broker   *broker.Broker
	timeline *timeline
	outage   string

	// overdueWentLast runs ahead of the queue's row while a plan is out.
	overdueWentLast bool
	// keptHead and owed are the queue's state.Turns. They run ahead of recorded, which is what the last plan said.
	keptHead uint64
	owed     []uint64
	recorded *state.Turns
	assumed  assumptions
	// expedited is in the order in which admins put them first.
	expedited []*state.Job
	searches  searches
	// spareBounds is the room that the last search for victims grew.
	spareBounds []float64
}

// Config returns the config in force.
func (s *Scheduler) Config() *state.QueueConfig { return s.queue.Config }

// Waiting returns how many jobs have something left to place.
func (s *Scheduler) Waiting() int { return s.broker.Len() }

// Observe takes in one commit. It passes over the rows of other queues.
func (s *Scheduler) Observe(changes *state.Changes, now int64) {
	s.broker.Advance(now)
	s.timeline.now, s.searches.outdated = s.broker.Now(), true
	name := s.queue.Config.Name
	for _, change := range changes.Queues {
		if change.After.GetConfig().GetName() == name {
			s.observeQueue(change.After)
		}
	}
	for _, change := range changes.Tenants {
		if row := latest(change); row.Queue == name {
			s.assumed.confirmTenant(row.Key())
			s.broker.UpdateTenant(row.Key(), change.After)
		}
	}
	for _, change := range changes.RunTimes {
		if row := latest(change); row.Queue == name {
			s.broker.UpdateRunTimes(row.Tenant, row.Owner, change.After)
		}
	}
	s.broker.SetJobs(changes.View)
	for _, change := range changes.Jobs {
		if change.After.GetSpec().GetQueue() == name {
			s.broker.UpdateJob(change.After)
		} else if change.Before.GetSpec().GetQueue() == name {
			s.broker.RemoveJob(change.Before)
		}
		if !change.After.Queued() {
			s.forgive(latest(change).Serial)
		}
		s.assumed.confirmJob(latest(change).Serial)
	}
	for _, change := range changes.Allocations {
		if row := change.After; row.GetQueue() == name {
			s.assumed.confirmAllocation(row.Id)
			s.timeline.observe(row)
			if change.Before.Live() {
				s.timeline.refusals.note(row, s.broker.Now())
			}
		}
	}
	for _, change := range changes.Jobs {
		s.noteJob(latest(change).Serial, change.After)
		s.noteExpedited(latest(change).Serial, change.After)
	}
}

// noteJob comes after the job's allocations have been observed.
func (s *Scheduler) noteJob(serial uint64, job *state.Job) {
	if r := s.timeline.jobs[serial]; r != nil {
		r.job = job
		s.noteRunning(job)
	}
}

func latest[Row any](change state.Change[Row]) *Row {
	if change.After != nil {
		return change.After
	}
	return change.Before
}

func (s *Scheduler) observeQueue(queue *state.Queue) {
	reconfigured := queue.Config != s.queue.Config
	redrained := !slices.Equal(queue.Drains, s.queue.Drains)
	s.queue, s.overdueWentLast = queue, queue.OverdueWentLast
	if redrained {
		s.timeline.setDrains(queue)
		s.recheckFeasibility()
	}
	if reconfigured || redrained {
		s.forgetSearches()
	}
	if reconfigured {
		if s.timeline.configure(queue.Config) {
			s.recheckFeasibility()
		}
		s.broker.Configure(queue.Config)
		s.reprice()
	}
}

// SetCapacity takes in a change to the nodes.
func (s *Scheduler) SetCapacity(capacity Capacity, now int64) {
	s.broker.Advance(now)
	s.timeline.headroom.changed()
	s.searches.outdated = true
	if s.timeline.update(capacity) {
		s.forgetSearches()
		s.recheckFeasibility()
		s.reprice()
	}
}

// SetOutage says why the allocator can take no work, or with "" that it can. Nothing is placed meanwhile.
func (s *Scheduler) SetOutage(reason string) { s.outage = reason }

// SetSkew says how many milliseconds wall time, by which budgets renew, is ahead of queue time.
func (s *Scheduler) SetSkew(skew int64) { s.broker.SetSkew(skew) }

// SetScope says what a weight is to be asked about. Until then it is asked about jobs.
func (s *Scheduler) SetScope(weight string, scope broker.Scope) { s.broker.SetScope(weight, scope) }

// SetFollows says whether a weight is to be asked about a job again when its expected run time changes.
func (s *Scheduler) SetFollows(weight string, follows bool) { s.broker.SetFollows(weight, follows) }

// Unscored returns the questions that must be answered before the next plan.
func (s *Scheduler) Unscored(now int64) []broker.Question {
	s.settle(now)
	return s.broker.Unscored()
}

// Stale returns the questions that renew known curves. Plans need not wait for their answers.
func (s *Scheduler) Stale(now int64) []broker.Question {
	s.broker.Advance(now)
	return s.broker.Stale()
}

// Postponed returns a question about up to limit of what a weight has put off answering, if there is any.
func (s *Scheduler) Postponed(weight string, limit int) (broker.Question, bool) {
	return s.broker.Postponed(weight, limit)
}

// Answer takes in the answers to a question, one for each of its jobs or tenants.
func (s *Scheduler) Answer(question broker.Question, answers []broker.Answer) {
	s.broker.Answer(question, answers)
}

// Reask makes all of a weight's answers stale, as when its plugin is back.
func (s *Scheduler) Reask(weight string) { s.broker.Reask(weight) }

// WakeAt returns when time alone may next change a decision or bring a question, or state.Never.
func (s *Scheduler) WakeAt() int64 {
	t := s.timeline
	return min(s.broker.WakeAt(), t.refusals.nextEnd(), t.drains.changeAt, t.headroom.giveUpAt, t.headroom.recheckAt, s.searches.wakeAt)
}

// Idle reports whether no plan could come of anything but a new job.
func (s *Scheduler) Idle() bool {
	return s.broker.Len()+len(s.timeline.nominees)+len(s.timeline.drains.all) == 0
}
