package broker

import (
	"math"

	"github.com/usher/usher/state"
)

// Under a cap, small jobs could take each bit of room as it came free, and a large one never be a candidate.
// So a small job leaves the room to a larger one that is overdue or, under a quota, that outranks it.

// contest is the jobs that need more of one cap than the smallest that could start.
type contest struct {
	cap int
	// best has the highest rank of them. overdue is the oldest that lacks room, if that is overdue.
	best    result
	overdue *entry
}

// save decides which of a limit's classes give way.
func (b *Broker) save(m *limit) {
	var contests []contest
	for i, c := range m.caps {
		if c.Kind == state.CapQuota || c.Kind == state.CapRunning && b.config.OverdueAfterMs > 0 {
			if found := b.contestOver(m, i); found.best.best != nil {
				contests = append(contests, found)
			}
		}
	}
	if contests == nil && !m.yielding {
		return
	}
	m.yielding = false
	for _, g := range m.gates {
		for _, p := range g.passes {
			was := p.yieldsTo
			p.yieldsTo = nil
			for i := 0; i < len(contests) && p.yieldsTo == nil && g.is == open; i++ {
				p.yieldsTo, p.over = b.rival(p, &contests[i]), contests[i].cap
			}
			if m.yielding = m.yielding || p.yieldsTo != nil; (was == nil) != (p.yieldsTo == nil) {
				p.class.touch()
			}
		}
	}
}

func (b *Broker) contestOver(m *limit, i int) contest {
	least, most := int64(math.MaxInt64), int64(0)
	for _, g := range m.gates {
		if g.is == open && g.needs[i] > 0 {
			least = min(least, g.needs[i])
		}
		most = max(most, g.needs[i])
	}
	found := contest{cap: i, best: bye}
	if most <= least || 2*most <= m.room[i] {
		return found
	}
	for _, g := range m.gates {
		if g.needs[i] <= least || g.is == stuck {
			continue
		}
		for _, p := range g.passes {
			if !p.waitsOnlyHere() {
				continue
			}
			jobs := p.class.jobs.winner(b.formula, b.now)
			found.best = match(found.best, jobs, b.now)
			if b.isOverdue(m, jobs.oldest) && g.needs[i] > m.room[i] && (found.overdue == nil || jobs.oldest.olderThan(found.overdue)) {
				found.overdue = jobs.oldest
			}
		}
	}
	m.dueAt = min(m.dueAt, found.best.expires)
	return found
}

// waitsOnlyHere reports whether room saved under this limit could be of use to the class.
func (p *pass) waitsOnlyHere() bool {
	below := true
	for _, other := range p.class.passes {
		if other == p {
			below = false
		} else if other.stands == stuck || below && (other.stands != open || other.limit.shut) {
			return false
		}
	}
	return p.class.feasible()
}

// isOverdue also has the limit reviewed when the job becomes so.
func (b *Broker) isOverdue(m *limit, e *entry) bool {
	if b.config.OverdueAfterMs == 0 {
		return false
	}
	at := e.origin + b.config.OverdueAfterMs
	if at > b.now {
		m.dueAt = min(m.dueAt, at)
	}
	return at <= b.now
}

// rival returns the job that a class gives way to, or nil. The overdue go by age and the rest by rank, so no two give way to each other.
func (b *Broker) rival(p *pass, c *contest) *entry {
	m, jobs, need := p.limit, p.class.jobs.winner(b.formula, b.now), p.needs[c.cap]
	isQuota := m.caps[c.cap].Kind == state.CapQuota
	if need == 0 {
		return nil
	}
	if c.overdue != nil && c.overdue.olderThan(jobs.oldest) && (!isQuota || holdsNoMore(c.overdue.class.owner, p.class.owner)) {
		return c.overdue
	}
	best := c.best.best
	if theirs := best.class.passAt(m).needs[c.cap]; !isQuota || theirs <= need || theirs+need <= m.room[c.cap] || b.isOverdue(m, jobs.oldest) {
		return nil
	}
	outcome := match(c.best, jobs, b.now)
	if m.dueAt = min(m.dueAt, outcome.expires); outcome.best == best && holdsNoMore(best.class.owner, p.class.owner) {
		return best
	}
	return nil
}

// holdsNoMore compares two owners where their ways up the tree meet, so that nobody gives way to a team or a person that has more already.
func holdsNoMore(owner, other *level) bool {
	for a := owner; a.parent != nil; a = a.parent {
		for b := other; b.parent != nil; b = b.parent {
			if a.parent == b.parent {
				return float64(a.row.GetHolds())/a.shares <= float64(b.row.GetHolds())/b.shares
			}
		}
	}
	return false
}
