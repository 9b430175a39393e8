package broker

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Broker holds the waiting jobs of one queue, in order.
type Broker struct {
	config      *state.QueueConfig
	formula     formula
	feasibility FeasibilityCheck
	now         int64

	// entries and out go by the job's serial.
	entries    map[uint64]*entry
	out        map[uint64]*Evaluation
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
		e := heap.Pop(&b.timers).(*entry)
		b.update(e, e.job)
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
		e = &entry{card: &card{family: family}, timer: -1, page: b.ledger.open()}
		if family != nil {
			family.entries++
		}
		b.entries[job.Serial] = e
		b.update(e, job)
	case job.Queued():
		b.update(e, job)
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

// update gives an entry a new card, from its job and the config as they are now.
func (b *Broker) update(e *entry, job *state.Job) {
	old := e.card
	c := *old
	c.job, c.base = job, b.config.BasePriority(job)
	if key := (state.TenantKey{Name: b.config.TenantOf(job), Part: state.Tenant_OWNER, Owner: job.Owner.GetName()}); c.owner == nil || c.owner.key != key {
		c.owner = b.levelAt(key)
	}
	c.owner.entries++
	group, readyAt := job.NextGroup(b.now)
	c.group, c.shape = int32(group), b.shapeOf(job, group, old)
	c.kind = b.kindOf(&c)
	if old.job.GetEvaluation().GetId() != job.Evaluation.GetId() {
		e.nacks, e.nackedTill = 0, 0
	}
	c.readyAt = readyAt
	if e.nacks > 0 {
		c.readyAt = max(readyAt, e.nackedTill)
	}

	origin := job.WaitedAt - job.WaitedMs
	switch eligible := job.Eligible(); {
	case old.job == nil || old.job.Version != job.Version || old.job.Eligible() != eligible || eligible && origin != e.origin:
		// What was said of the job as it was might flatter it now.
		c.answers, c.pausedAt = nil, b.now
		if eligible {
			c.pausedAt = state.Never
		}
		e.rescore()
	case old.base != c.base || old.owner != c.owner || old.group == c.group && old.shape.TimeLimit != c.shape.TimeLimit:
		e.rescore()
	case job.BeginsAt != 0 && old.readyAt == job.BeginsAt && c.readyAt != job.BeginsAt:
		// Its age counts from now, which no earlier answer could know.
		c.answers = nil
		e.rescore()
	case b.expected(old.kind) != b.expected(c.kind):
		b.markDue(e, b.following())
	}

	e.card, e.sequence, e.origin = &c, job.Sequence, origin
	e.private, e.edition = c.answers == nil, b.ledger.edition
	b.file(e)
	if old.job != nil {
		b.leave(old)
	}
}

// file puts an entry wherever its card says that it belongs.
func (b *Broker) file(e *entry) {
	b.ledger.write(e.page, e.card)
	scored := e.unscored&b.jobWeights == 0
	if !scored && !e.listed {
		e.listed = true
		b.unscored = append(b.unscored, e)
	}
	eligible := e.pausedAt == state.Never
	if scored && eligible && e.readyAt <= b.now {
		b.enter(e)
	} else {
		b.withdraw(e)
	}

	wakeAt := int64(state.Never)
	if eligible {
		if e.readyAt > b.now {
			wakeAt = e.readyAt
		}
		// Another group's retry may fall due, and come before the group that is next now.
		for group := range e.group {
			if retries := e.job.Progress[group].Retries; len(retries) > 0 && retries[0].ReadyAt > b.now {
				wakeAt = min(wakeAt, retries[0].ReadyAt)
			}
		}
		for i := range e.answers {
			if renewAt := e.answers[i].renewAt; renewAt > b.now {
				wakeAt = min(wakeAt, renewAt)
			} else if !e.renewing.has(i) {
				b.markDue(e, 1<<i)
			}
		}
	}
	b.timers.set(e, wakeAt)
}

func (b *Broker) remove(e *entry) {
	b.withdraw(e)
	e.removed = true
	b.timers.set(e, state.Never)
	b.ledger.close(e.page)
	b.leave(e.card)
	if e.family != nil {
		e.family.entries--
	}
	delete(b.entries, e.job.Serial)
	if b.ledger.size() > max(pageSize, 8*len(b.entries)) {
		b.shrink()
	}
}

// inOrder yields the entries by serial, which is roughly how they lie in memory.
// In the map's own order, a pass over a million takes several times as long.
func (b *Broker) inOrder(yield func(*entry) bool) {
	type place struct {
		serial uint64
		*entry
	}
	places := make([]place, 0, len(b.entries))
	for serial, e := range b.entries {
		places = append(places, place{serial, e})
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.serial, b.serial) })
	for _, p := range places {
		if !yield(p.entry) {
			return
		}
	}
}

// shrink lets go of the room that a flood took. A Go map never does that by itself.
func (b *Broker) shrink() {
	entries := b.entries
	b.entries, b.ledger, b.timers = make(map[uint64]*entry, len(entries)), ledger{edition: b.ledger.edition}, append(timers(nil), b.timers...)
	for serial, e := range entries {
		b.entries[serial], e.page = e, b.ledger.open()
		b.ledger.write(e.page, e.card)
	}
}

func (b *Broker) leave(c *card) {
	b.leaveShape(c.shape)
	b.leaveKind(c.kind)
	c.owner.entries--
	b.dropIfIdle(c.owner)
}

// WakeAt returns when time alone will next give the broker something to do, or state.Never.
func (b *Broker) WakeAt() int64 {
	if len(b.unscored) > 0 || len(b.due) > 0 || b.tenantsUnscored {
		return b.now
	}
	b.review()
	wakeAt := min(b.tenantsDueAt, b.limits.dueAt)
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
