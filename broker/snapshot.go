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
	Quota       Cause = "quota"
	Budget      Cause = "budget"
	// Guarantee holds back a job that cannot be preempted.
	Guarantee Cause = "guarantee"
)

// Snapshot is the broker at one instant. Taking it costs nothing for each job,
// and it may be read on any goroutine while the broker goes on.
type Snapshot struct {
	now     int64
	formula formula
	pages   []*page
	jobs    Jobs
	size    int
	// levels goes by their numbers.
	levels []levelView
	// expected goes by the kinds' numbers.
	expected  []int64
	obstacles map[*Footprint]string
	barriers  map[classID]*barrier
	// families has those with a limit.
	families map[*family]familyView
}

type levelView struct {
	step
	// parent is -1 at the top. An owner's points are the sum from there down.
	parent int32
	points int64
}

type familyView struct {
	limit int32
	full  bool
}

// Snapshot returns the broker as it is now.
func (b *Broker) Snapshot() *Snapshot {
	b.review()
	s := &Snapshot{
		now: b.now, formula: b.formula, jobs: b.jobs, pages: b.ledger.snapshot(), size: len(b.entries), expected: slices.Clone(b.expectations.runMs),
		levels: make([]levelView, len(b.levels)), obstacles: map[*Footprint]string{}, barriers: b.barriers(),
		families: map[*family]familyView{},
	}
	for _, owner := range b.levels {
		if owner == nil || owner.entries == 0 {
			continue
		}
		for l := owner; l != &b.root && s.levels[l.number].key.Name == ""; l = l.parent {
			if s.levels[l.number] = (levelView{step: b.stepOf(l), parent: l.parent.number}); l.parent == &b.root {
				s.levels[l.number].parent = -1
			}
		}
	}
	s.sumPoints()
	for _, footprint := range b.footprints {
		if footprint.obstacle != "" {
			s.obstacles[footprint] = footprint.obstacle
		}
	}
	for _, f := range b.families {
		if f.limit > 0 {
			s.families[f] = familyView{f.limit, f.full()}
		}
	}
	return s
}

// sumPoints gives each owner its points under the snapshot's formula.
func (s *Snapshot) sumPoints() {
	for i := range s.levels {
		owner := &s.levels[i]
		if owner.key.Part != state.Tenant_OWNER {
			continue
		}
		owner.points = 0
		for at := int32(i); at >= 0; at = s.levels[at].parent {
			owner.points += s.formula.stepPoints(s.levels[at].step)
		}
	}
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

// Job looks up the row of a job, as it was when the snapshot was taken.
func (s *Snapshot) Job(p Place) *state.Job { return p.card.job(s.jobs) }

// ID returns the job's ID.
func (p Place) ID() string { return p.card.id }

// Namespace returns the job's namespace.
func (p Place) Namespace() string { return p.card.namespace }

// Owner returns the name of the job's owner.
func (p Place) Owner() string { return p.card.owner.key.Owner }

// Serial returns the job's serial.
func (p Place) Serial() uint64 { return p.card.serial }

// Parent names the job's parent, or is zero.
func (p Place) Parent() (parent state.JobID) {
	if p.card.family != nil {
		return p.card.family.parent
	}
	return parent
}

// Tenant returns the name of the job's tenant.
func (p Place) Tenant() string { return p.card.owner.key.Name }

// Blocked reports whether something other than its score keeps the job from starting.
func (p Place) Blocked() bool { return p.blocked }

// PlaceOf returns the place of a candidate of the broker, as it was when the snapshot was taken.
func (s *Snapshot) PlaceOf(candidate Candidate) Place {
	slot := candidate.entry.slot
	return s.place(&s.pages[slot/pageSize].cards[slot%pageSize])
}

func (s *Snapshot) place(c *card) Place {
	return Place{c, rank{s.formula.jobLine(c, s.now).value + s.levels[c.owner.number].points + s.runTimePoints(c.kind), c.sequence}, s.cause(c.profile) != ""}
}

func (s *Snapshot) runTimePoints(k *kind) int64 {
	answers := s.levels[k.owner.number].answers
	if answers == nil { // A summary may still name a kind that is gone.
		return 0
	}
	return s.formula.runTimePoints(answers, s.expected[k.number])
}

// Expected returns how long a job's next placement is expected to run, or state.Never.
func (s *Snapshot) Expected(p Place) int64 { return s.expected[p.card.kind.number] }

// Load returns that of the job's next placement, without its size, which depends on the nodes.
func (p Place) Load() state.Load {
	return state.Load{Allocations: p.card.shape.Footprint.Members, TimeLimitMs: p.card.shape.TimeLimit, Pinned: p.card.shape.Pinned}
}

// Score returns a job's score.
func (s *Snapshot) Score(p Place) Score {
	var steps []step
	for at := p.card.owner.number; at >= 0; at = s.levels[at].parent {
		steps = append(steps, s.levels[at].step)
	}
	slices.Reverse(steps)
	return s.formula.score(p.card, steps, s.Expected(p), s.now)
}

// Demand returns what the job's next placement needs, and its time limit or state.Never.
func (p Place) Demand() (parts []Part, timeLimit int64) {
	return p.card.shape.Footprint.Parts, p.card.shape.TimeLimit
}

// Placements returns how many placements the job has left, counting a gang as one.
func (p Place) Placements() int32 { return p.card.placements }

// barrier returns the cap that holds back a class, or nil.
func (s *Snapshot) barrier(id classID) *barrier {
	if len(s.barriers) == 0 {
		return nil
	}
	if s.families[id.family].limit == 0 {
		id.family = nil
	}
	return s.barriers[id]
}

func (p *profile) classID() classID {
	if p.running != nil { // It is free of its parent's limit.
		return classID{p.kind, p.shape, nil}
	}
	return classID{p.kind, p.shape, p.family}
}

// cause gives BackOff for any delay, since only the row tells them apart.
func (s *Snapshot) cause(p *profile) Cause {
	switch footprint, barrier := p.shape.Footprint, s.barrier(p.classID()); {
	case p.held:
		return Held
	case p.awaiting:
		return Dependency
	case s.obstacles[footprint] != "":
		return SetAside
	case p.readyAt > s.now:
		return BackOff
	case barrier != nil:
		return barrier.cause()
	case p.running == nil && s.families[p.family].full:
		return ParentLimit
	}
	return ""
}

// Obstacle says what keeps a blocked job from starting.
func (s *Snapshot) Obstacle(p Place) (Cause, string) {
	c := p.card
	cause := s.cause(c.profile)
	switch cause {
	case Held:
		return cause, "held until it is released"
	case Dependency:
		return cause, describeDependencies(s.Job(p).Awaiting)
	case SetAside:
		return cause, "set aside: " + s.obstacles[c.shape.Footprint]
	case BackOff:
		return c.describeDelay(s.Job(p), s.now)
	case TenantLimit, Quota, Budget, Guarantee:
		return cause, s.barrier(c.classID()).describe(c)
	case ParentLimit:
		return cause, fmt.Sprintf("parent %q is at its usher_max_running of %d", c.family.parent.ID, s.families[c.family].limit)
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

func describeBackOff(c *card, job *state.Job, now int64) string {
	why := "its last placement was not committed"
	if retries := job.Progress[c.group].Retries; len(retries) > 0 && retries[0].ReadyAt == c.readyAt {
		why = retries[0].Reason
	} else if job.Regroup != nil && (job.Live > 0 || job.Regroup.ReadyAt == c.readyAt) {
		why = job.Regroup.Reason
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
