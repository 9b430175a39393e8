package broker

import "github.com/usher/usher/state"

// card is what a listing needs to know of a waiting job. The job's row stays in the state.
type card struct {
	// profile is nil in a free slot of the ledger.
	*profile
	id     string
	serial uint64
	seniority
	// answers is nil before the first.
	answers *answerSet
	base    int32
}

// profile is the part of a card that many jobs have in common. It is never changed.
type profile struct {
	namespace string
	owner     *level
	family    *family
	shape     *Shape
	kind      *kind
	// running is the row of a job that has live allocations. While a plan is out, it is ahead of the state's.
	running *state.Job
	version uint64
	// group is the one that is next, and unplaced what is left of it. placements counts those of all groups, and a gang as one.
	group, unplaced, placements int32
	// readyAt is the end of its back-off, and retryAt when a retry of an earlier group falls due, or state.Never.
	readyAt, retryAt int64
	// pausedAt is where the curves of a job that is not eligible stand still, and else state.Never.
	pausedAt             int64
	held, awaiting, gang bool
	// priced says that its size depends on the prices.
	priced bool
}

// Jobs finds the rows of waiting jobs. A state.View does.
type Jobs interface {
	Job(namespace, id string) *state.Job
}

// SetJobs says where to find the rows that the broker has been told of.
func (b *Broker) SetJobs(jobs Jobs) { b.jobs = jobs }

func (c *card) job(jobs Jobs) *state.Job {
	if c.running != nil {
		return c.running
	}
	return jobs.Job(c.namespace, c.id)
}

// answer gives the curve's beginning in queue time.
func (c *card) answer(weight int) jobAnswer {
	if c.answers == nil {
		return noAnswer
	}
	answer := c.answers.byWeight[weight]
	answer.begins += c.origin
	return answer
}

func (p *profile) clock(now int64) int64 { return min(now, p.pausedAt) }

func (p *profile) eligible() bool { return p.pausedAt == state.Never }

// profileOf counts the job in its owner, shape and kind.
func (b *Broker) profileOf(job *state.Job, family *family) profile {
	group, readyAt := job.NextGroup(b.now)
	p := profile{
		namespace: job.Namespace, family: family, version: job.Version, group: int32(group), unplaced: job.Unplaced(group),
		readyAt: max(readyAt, b.nackedTill(job)), retryAt: state.Never, pausedAt: state.Never,
		held: job.Held, awaiting: len(job.Awaiting) > 0, gang: job.Spec.Gang, priced: job.Spec.AsksForMore(),
	}
	p.owner = b.levelAt(state.TenantKey{Name: b.config.TenantOf(job), Part: state.Tenant_OWNER, Owner: job.Owner.GetName()})
	p.owner.entries++
	p.shape, p.kind = b.shapeOf(job, group), b.kindOf(job, group, p.owner)
	if job.Live > 0 {
		p.running = job
	}
	if !job.Eligible() {
		p.pausedAt = b.now
	}
	for i, progress := range job.Progress {
		p.placements += job.Unplaced(i)
		if retries := progress.Retries; i < group && len(retries) > 0 && retries[0].ReadyAt > b.now {
			p.retryAt = min(p.retryAt, retries[0].ReadyAt)
		}
	}
	if p.gang {
		p.placements = 1
	}
	return p
}

// leave undoes the counts of profileOf.
func (b *Broker) leave(p *profile) {
	b.leaveShape(p.shape)
	b.leaveKind(p.kind)
	p.owner.entries--
	b.dropIfIdle(p.owner)
}

// shared returns an equal profile, which is its kind's latest if it can be.
func (p *profile) shared() *profile {
	if p.running != nil {
		return new(*p)
	}
	if latest := p.kind.latest; latest == nil || *latest != *p {
		p.kind.latest = new(*p)
	}
	return p.kind.latest
}
