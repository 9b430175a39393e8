package broker

import (
	"container/heap"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Broker holds the waiting jobs of one queue, in order.
type Broker struct {
	config      *state.QueueConfig
	formula     formula
	feasibility FeasibilityCheck
	jobs        Jobs
	now         int64

	// entries, out and nacked go by the job's serial.
	entries    map[uint64]*entry
	out        map[uint64]*Evaluation
	nacked     map[uint64]backOff
	footprints map[string]*Footprint
	families   map[state.JobID]*family
	learners   map[ownerKey]*learner
	// tenants is sorted by name.
	tenants       []*tenant
	tenantsByName map[string]*tenant
	// levels goes by their numbers, and has nil for those that are free.
	root        level
	levels      []*level
	levelsByKey map[state.TenantKey]*level
	freeNumbers []int32
	// rising says that some tenant's points may grow with its share.
	rising bool
	// shelf has the classes of all tenants.
	shelf       *shelf
	classSerial uint64
	// spareFrontier is the room that the last search grew.
	spareFrontier frontier

	limits       limits
	retelling    retelling
	ledger       ledger
	timers       timers
	patterns     patterns
	answerSets   answerSets
	expectations expectations
	followers    followers
	inquiry
}

// A FeasibilityCheck returns the most that a footprint would hold, as the Size of a state.Load, and
// why an empty cluster could not hold it, or "" if it could.
type FeasibilityCheck func(*Footprint) (size resource.Vector, obstacle string)

// New returns a broker with no jobs. Every weight counts as PerJob until SetScope says otherwise.
func New(config *state.QueueConfig, feasibility FeasibilityCheck, now int64) *Broker {
	b := &Broker{
		feasibility:   feasibility,
		now:           now,
		limits:        limits{dueAt: state.Never},
		entries:       map[uint64]*entry{},
		out:           map[uint64]*Evaluation{},
		nacked:        map[uint64]backOff{},
		footprints:    map[string]*Footprint{},
		families:      map[state.JobID]*family{},
		learners:      map[ownerKey]*learner{},
		followers:     followers{names: map[string]bool{}},
		tenantsByName: map[string]*tenant{},
		levelsByKey:   map[state.TenantKey]*level{},
		retelling:     retelling{levels: map[*level]struct{}{}},
	}
	b.Configure(config)
	return b
}

// Len returns how many jobs have something left to place.
func (b *Broker) Len() int { return len(b.entries) }

// Advance moves the broker's time, at which all its other methods act, on to now.
func (b *Broker) Advance(now int64) {
	b.now = max(b.now, now)
	b.limits.advance(b.now)
	for len(b.timers) > 0 && b.timers[0].wakeAt <= b.now {
		b.refresh(heap.Pop(&b.timers).(*entry))
	}
}

// Now returns the broker's time.
func (b *Broker) Now() int64 { return b.now }

// UpdateJob takes in the latest row of one of the queue's jobs. Hearing the same row twice changes nothing.
func (b *Broker) UpdateJob(job *state.Job) {
	family := b.observeFamily(job, true)
	e := b.entries[job.Serial]
	switch {
	case job.Queued() && e == nil:
		e = &entry{timer: -1, slot: b.ledger.open()}
		if family != nil {
			family.entries++
		}
		b.entries[job.Serial] = e
		b.update(e, job, family)
	case job.Queued():
		b.update(e, job, family)
	case e != nil:
		b.remove(e)
	}
	b.dropIfUnused(family)
}

// RemoveJob forgets a job that was purged or has moved to another queue.
func (b *Broker) RemoveJob(job *state.Job) {
	family := b.observeFamily(job, false)
	if e := b.entries[job.Serial]; e != nil {
		b.remove(e)
	}
	b.dropIfUnused(family)
}

// refresh follows a change to the time or the config. It passes over a job whose change has yet to be heard of.
func (b *Broker) refresh(e *entry) {
	c := b.cardOf(e)
	if job := c.job(b.jobs); job.Queued() && job.Serial == c.serial {
		b.update(e, job, c.family)
	}
}

// update gives an entry a new card, from its job and the config as they are now.
func (b *Broker) update(e *entry, job *state.Job, family *family) {
	c, p := b.ledger.edit(e.slot), b.profileOf(job, family)
	old, origin := *c, job.WaitedAt-job.WaitedMs
	c.id, c.serial, c.sequence, c.base = job.Id, job.Serial, job.Sequence, b.config.BasePriority(job)

	changed := old.profile == nil || old.version != p.version || old.eligible() != p.eligible() || p.eligible() && origin != old.origin
	if !changed {
		p.pausedAt = old.pausedAt
	}
	switch {
	case changed:
		// What was said of the job as it was might flatter it now.
		c.answers, c.origin = nil, origin
		e.rescore()
	case old.base != c.base || old.owner != p.owner || old.group == p.group && old.shape.TimeLimit != p.shape.TimeLimit:
		e.rescore()
	case job.BeginsAt != 0 && old.readyAt == job.BeginsAt && p.readyAt != job.BeginsAt:
		// Its age counts from now, which no earlier answer could know.
		c.answers = nil
		e.rescore()
	case b.expected(old.kind) != b.expected(p.kind):
		b.markDue(e, b.following())
	}

	c.profile, e.seniority = p.shared(), c.seniority
	b.file(e)
	if old.profile != nil {
		b.leave(old.profile)
	}
}

// file puts an entry wherever its card says that it belongs.
func (b *Broker) file(e *entry) {
	c := b.cardOf(e)
	scored := e.unscored&b.jobWeights == 0
	if !scored && !e.listed {
		e.listed = true
		b.unscored = append(b.unscored, e)
	}
	if scored && c.eligible() && c.readyAt <= b.now {
		b.enter(e, c.profile)
	} else {
		b.withdraw(e)
	}

	wakeAt := int64(state.Never)
	if c.eligible() {
		if wakeAt = c.retryAt; c.readyAt > b.now {
			wakeAt = min(wakeAt, c.readyAt)
		}
		for i, answer := range c.answers.all() {
			if answer.renewAt > b.now {
				wakeAt = min(wakeAt, answer.renewAt)
			} else if !e.renewing.has(i) {
				b.markDue(e, 1<<i)
			}
		}
	}
	b.timers.set(e, wakeAt)
}

func (b *Broker) remove(e *entry) {
	c := *b.cardOf(e)
	b.withdraw(e)
	e.removed = true
	b.timers.set(e, state.Never)
	b.ledger.close(e.slot)
	b.leave(c.profile)
	if c.family != nil {
		c.family.entries--
	}
	delete(b.entries, c.serial)
	delete(b.nacked, c.serial)
	if b.ledger.size() > max(2*pageSize, 8*len(b.entries)) {
		b.shrink()
	}
}

// shrink lets go of the room that a flood took. A Go map never does that by itself.
func (b *Broker) shrink() {
	entries, pages := b.entries, b.ledger.pages
	b.entries, b.ledger, b.timers = make(map[uint64]*entry, len(entries)), ledger{edition: b.ledger.edition}, append(timers(nil), b.timers...)
	for c := range cardsOf(pages) {
		e := entries[c.serial]
		b.entries[c.serial], e.slot = e, b.ledger.open()
		*b.ledger.edit(e.slot) = *c
	}
	for _, w := range b.formula {
		if w.reasking.slotsLeft > 0 {
			w.reasking.start(b.ledger.size(), false)
		}
	}
}

// WakeAt returns when time alone will next give the broker something to do, or state.Never.
func (b *Broker) WakeAt() int64 {
	if len(b.unscored) > 0 || len(b.due) > 0 || b.tenantsUnscored {
		return b.now
	}
	b.review()
	wakeAt := min(b.tenantsDueAt, b.limits.dueAt)
	for _, w := range b.formula {
		wakeAt = min(wakeAt, max(b.now, w.reasking.wakeAt()))
	}
	if len(b.retelling.levels) > 0 {
		wakeAt = min(wakeAt, max(b.now, b.retelling.nextAt))
	}
	if len(b.timers) > 0 {
		wakeAt = min(wakeAt, b.timers[0].wakeAt)
	}
	if len(b.followers.outdated) > 0 {
		wakeAt = min(wakeAt, max(b.now, b.followers.nextAt))
	}
	return wakeAt
}
