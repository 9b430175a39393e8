package scheduler

import (
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// preemption is a way to make room for the head.
type preemption struct {
	seats   []seat
	victims []*victim
	rule    state.Eviction_Rule
	// readyAt is when the last of the victims will have had its min_runtime.
	readyAt int64
	// needless says that the room comes free within the grace anyway, and through nobody's eviction.
	needless bool
}

func (p *preemption) due(now int64) bool { return p != nil && !p.needless && p.readyAt <= now }

// searchPace is how many holdings there are for each millisecond that a search which led to nothing
// stands. Such a search visits them all, so this holds it to about a hundredth of the time.
const searchPace = 100

// searches remembers, by the head's serial, those that did not lead to a placement.
type searches struct {
	byHead map[uint64]*preemption
	until  int64
	// outdated says that something has happened since the first of them. Until it has, another search would find the same.
	outdated bool
	// lowest is no more than the base priority of any job that runs.
	lowest int32
	// wakeAt is when a head that waits for its victims' min_runtime, or for another search, may get further.
	wakeAt int64
}

// preempt returns nil if the head has no right to room enough, now or later.
func (s *Scheduler) preempt(head broker.Candidate) *preemption {
	config, now, known := s.queue.Config, s.broker.Now(), &s.searches
	if config.Preemption == nil {
		return nil
	}
	if now >= known.until {
		s.forgetSearches()
	}
	rights := s.rightsOf(head)
	if rights == nil {
		return nil
	}
	found, repeated := known.byHead[head.Serial]
	if repeated && (found == nil || found.readyAt > now) {
		if known.outdated {
			known.wakeAt = min(known.wakeAt, known.until)
		}
	} else if found = s.chooseBy(rights, false); found == nil {
		found = s.chooseBy(rights, true)
		known.byHead[head.Serial] = found
	}
	if found != nil && found.readyAt > now {
		known.wakeAt = min(known.wakeAt, found.readyAt)
	}
	return found
}

func (s *Scheduler) chooseBy(all []rights, patient bool) *preemption {
	for _, r := range all {
		if found := s.chooseVictims(r, patient); found != nil {
			return found
		}
	}
	return nil
}

func (s *Scheduler) forgetSearches() {
	known := &s.searches
	known.byHead, known.until, known.lowest = map[uint64]*preemption{}, s.broker.Now()+int64(len(s.timeline.holdings)/searchPace), highestPriority
	known.outdated = false
	if s.queue.Config.Preemption.GetPriorityGap() > 0 {
		for _, r := range s.timeline.jobs {
			s.noteRunning(r.job)
		}
	}
}

const highestPriority = 1 << 30

// noteRunning passes over nil.
func (s *Scheduler) noteRunning(job *state.Job) {
	if job != nil && s.queue.Config.Preemption.GetPriorityGap() > 0 {
		s.searches.lowest = min(s.searches.lowest, s.queue.Config.BasePriority(job))
	}
}

// keepFor sets aside the free room that a head will need besides that of its victims, or younger tasks would keep taking it.
func (t *timeline) keepFor(p *preemption, d demand) *reservation {
	r := &reservation{at: state.Never, seats: p.seats, shares: byNode(p.seats), pooled: pooledBy(d.parts)}
	freed := map[*node]resource.Vector{}
	for _, v := range p.victims {
		for _, h := range v.members {
			for part := h; part != nil && h.of != nil; part = part.pooled {
				freed[part.node] = freed[part.node].Plus(part.size)
			}
		}
	}
	for _, s := range append(slices.Clip(r.shares), seat{t.pool, r.pooled}) {
		s.bookings = append(s.bookings, booking{state.Never, state.Never, s.size.Minus(freed[s.node]).Max(resource.Vector{})})
	}
	t.reservations = append(t.reservations, r)
	return r
}

// evict assumes the evictions that make room for a head, and returns them for its plan.
func (s *Scheduler) evict(head decision) (victims []*state.Plan_Victim) {
	job := head.Job()
	eviction := &state.Eviction{Rule: head.preemption.rule, Namespace: job.Namespace, JobId: job.Id, Tenant: head.Tenant}
	if eviction.Rule == state.Eviction_GUARANTEE {
		eviction.Tenant = head.Guarantor()
	}
	for _, v := range head.preemption.victims {
		victims = s.assumeEvictions(victims, v.members, eviction)
	}
	return victims
}

func (s *Scheduler) assumeEvictions(victims []*state.Plan_Victim, unit []*holding, eviction *state.Eviction) []*state.Plan_Victim {
	eviction.EvictedAt, eviction.GraceMs = s.broker.Now(), s.queue.Config.GraceMs()
	for _, h := range unit {
		if h.settled() {
			victims = append(victims, &state.Plan_Victim{AllocationId: h.row.Id, Eviction: eviction})
			s.assumed.evicted[h.row.Id] = h.row
			s.timeline.observe(h.row.Evicted(eviction))
		}
	}
	return victims
}
