package broker

import (
	"fmt"
	"slices"
	"time"

	"github.com/usher/usher/state"
)

// Cause is the kind of thing that a job waits for.
type Cause string

// What keeps a job out of the running, whatever its score.
const (
	Held        Cause = "held"
	Dependency  Cause = "dependency"
	SetAside    Cause = "set-aside"
	BackOff     Cause = "back-off"
	TenantLimit Cause = "tenant-limit"
	ParentLimit Cause = "parent-limit"
)

// Snapshot is the broker at one instant. Taking it costs nothing for each job,
// and it may be read on any goroutine while the broker goes on.
type Snapshot struct {
	now     int64
	formula formula
	pages   []*page
	size    int
	// tenants goes by their numbers.
	tenants []tenantView
	// expected goes by the kinds' numbers.
	expected  []int64
	obstacles map[*Footprint]string
	// fullFamilies holds their limits.
	fullFamilies map[*family]int32
}

type tenantView struct {
	answers []tenantAnswer
	share   float64
	points  int64
	// offers is its room, or -1 while it saves that.
	offers           int64
	room, maxRunning int32
	// savingFor is the overdue gang that its other jobs wait for, if there is one.
	savingFor *state.Job
}

// Snapshot returns the broker as it is now.
func (b *Broker) Snapshot() *Snapshot {
	s := &Snapshot{
		now: b.now, formula: b.formula, pages: b.ledger.snapshot(), size: len(b.entries), expected: slices.Clone(b.expectations.runMs),
		tenants: make([]tenantView, len(b.tenants)+len(b.freeNumbers)), obstacles: map[*Footprint]string{},
		fullFamilies: map[*family]int32{},
	}
	total := b.instant().total
	for _, t := range b.tenants {
		if t.entries == 0 {
			continue
		}
		view := tenantView{answers: t.answers, share: b.shareOf(t, total), room: t.room(), maxRunning: t.maxRunning}
		view.points, view.offers = b.formula.tenantPoints(t.answers, view.share), int64(view.room)
		if gang, from := b.savesFor(t); from <= b.now {
			view.savingFor, view.offers = gang.job, -1
		}
		s.tenants[t.number] = view
	}
	for _, footprint := range b.footprints {
		if footprint.obstacle != "" {
			s.obstacles[footprint] = footprint.obstacle
		}
	}
	for _, f := range b.families {
		if f.full() {
			s.fullFamilies[f] = f.limit
		}
	}
	return s
}

// Len returns how many jobs wait.
func (s *Snapshot) Len() int { return s.size }

// Place is a job in a listing.
type Place struct {
	card *card
	rank rank
	// blocked puts it behind all the candidates.
	blocked bool
}

// Job returns the job.
func (p Place) Job() *state.Job { return p.card.job }

// Tenant returns the name of the job's tenant.
func (p Place) Tenant() string { return p.card.tenant.name }

// Blocked reports whether something other than its score keeps the job from starting.
func (p Place) Blocked() bool { return p.blocked }

// PlaceOf returns the place of a candidate of the broker, as it was when the snapshot was taken.
func (s *Snapshot) PlaceOf(candidate Candidate) Place { return s.place(candidate.entry.card) }

func (s *Snapshot) place(c *card) Place {
	tenant := s.tenants[c.tenant.number]
	return Place{c, rank{s.formula.jobLine(c, s.now).value + tenant.points + s.runTimePoints(c.kind), c.job.Sequence}, s.cause(c, tenant) != ""}
}

func (s *Snapshot) runTimePoints(k *kind) int64 {
	answers := s.tenants[k.tenant.number].answers
	if answers == nil { // A summary may still name a kind that is gone.
		return 0
	}
	return s.formula.runTimePoints(answers, s.expected[k.number])
}

// Expected returns how long a job's next placement is expected to run, or state.Never.
func (s *Snapshot) Expected(p Place) int64 { return s.expected[p.card.kind.number] }

// Members returns how many allocations the job's next placement has.
func (p Place) Members() int32 { return p.card.shape.Footprint.Members }

// Score returns a job's score.
func (s *Snapshot) Score(p Place) Score {
	tenant := s.tenants[p.card.tenant.number]
	return s.formula.score(p.card, tenant.answers, tenant.share, s.Expected(p), s.now)
}

// Demand returns what the job's next placement needs, and its time limit or state.Never.
func (p Place) Demand() (parts []Part, timeLimit int64) {
	return p.card.shape.Footprint.Parts, p.card.shape.TimeLimit
}

// Placements returns how many placements the job has left, counting a gang as one.
func (p Place) Placements() (count int32) {
	job := p.card.job
	if job.Spec.Gang {
		return 1
	}
	for group := range job.Progress {
		count += job.Unplaced(group)
	}
	return count
}

func (s *Snapshot) cause(c *card, tenant tenantView) Cause {
	switch footprint := c.shape.Footprint; {
	case c.job.Held:
		return Held
	case len(c.job.Awaiting) > 0:
		return Dependency
	case s.obstacles[footprint] != "":
		return SetAside
	case c.readyAt > s.now:
		return c.delayedBy(s.now)
	case int64(footprint.Members) > tenant.offers:
		return TenantLimit
	case c.job.Live == 0 && s.fullFamilies[c.family] > 0:
		return ParentLimit
	}
	return ""
}

// Obstacle says what keeps a blocked job from starting.
func (s *Snapshot) Obstacle(p Place) (Cause, string) {
	c, tenant := p.card, s.tenants[p.card.tenant.number]
	cause := s.cause(c, tenant)
	switch cause {
	case Held:
		return cause, "held until it is released"
	case Dependency:
		return cause, describeDependencies(c.job.Awaiting)
	case SetAside:
		return cause, "set aside: " + s.obstacles[c.shape.Footprint]
	case Throttle, Begin:
		return cause, c.describeDelay(s.now)
	case BackOff:
		return cause, describeBackOff(c, s.now)
	case TenantLimit:
		if members := c.shape.Footprint.Members; members <= tenant.room {
			return cause, fmt.Sprintf("tenant %q saves the room under its max_running of %d for overdue gang %q", c.tenant.name, tenant.maxRunning, tenant.savingFor.Id)
		} else if members > 1 {
			return cause, fmt.Sprintf("a gang of %d would take tenant %q over its max_running of %d", members, c.tenant.name, tenant.maxRunning)
		}
		return cause, fmt.Sprintf("tenant %q is at its max_running of %d", c.tenant.name, tenant.maxRunning)
	case ParentLimit:
		return cause, fmt.Sprintf("parent %q is at its usher_max_running of %d", c.job.ParentId, s.fullFamilies[c.family])
	}
	return "", ""
}

func describeDependencies(awaiting []*state.Dependency) string {
	verb := "succeed"
	if awaiting[0].AnyOutcome {
		verb = "end"
	} else if awaiting[0].OnFailure {
		verb = "fail"
	}
	text := fmt.Sprintf("waits for job %q to %s", awaiting[0].JobId, verb)
	if len(awaiting) > 1 {
		text += fmt.Sprintf(", and for %d more", len(awaiting)-1)
	}
	return text
}

func describeBackOff(c *card, now int64) string {
	why := "its last placement was not committed"
	if retries := c.job.Progress[c.group].Retries; len(retries) > 0 && retries[0].ReadyAt == c.readyAt {
		why = retries[0].Reason
	} else if c.job.Regroup != nil && (c.job.Live > 0 || c.job.Regroup.ReadyAt == c.readyAt) {
		why = c.job.Regroup.Reason
	}
	if c.readyAt == state.Never {
		return "starts over once the rest of its gang has stopped: " + why
	}
	return fmt.Sprintf("tries again in %v: %s", Bound(c.readyAt-now), why)
}

// Bound rounds a wait up to whole seconds, for people to read.
func Bound(ms int64) time.Duration {
	return (state.Duration(ms) + time.Second - 1).Truncate(time.Second)
}
