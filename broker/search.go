package broker

import (
	"math"

	"github.com/usher/usher/state"
)

// A job's tenant points are those of its tenant at a share of 0, plus a change at each level on the way
// down: the one that the level's curve makes over its excess. At the top, the excess is the whole share. Further down it
// is what the share has above the least among the siblings with a candidate. So the best job of a department always
// stands by the department's usage alone, however that is divided into teams and owners.

// pointsAt returns the level's part in the scores below it.
func (b *Broker) pointsAt(l *level, excess float64) int64 {
	points := l.tenant.idle
	if excess > 0 {
		points = b.formula.tenantPoints(l.tenant.answers, excess)
	}
	if l.isOwner() {
		return points
	}
	return points - l.tenant.idle
}

func (b *Broker) excessOf(l *level) float64 {
	if l.parent.onlyChild() != nil {
		return 0
	}
	least := b.prepare(l.parent).least
	return max(0, l.parent.children.usage.share(b.usageOf(l))-least)
}

// pointsOf returns the part of a score that all of an owner's jobs have in common.
func (b *Broker) pointsOf(owner *level) (sum int64) {
	for l := owner; l.parent != nil; l = l.parent {
		sum += b.pointsAt(l, b.excessOf(l))
	}
	return sum
}

// census returns the oldest candidate below a level, and until when time alone changes none of their lines.
func (b *Broker) census(l *level) (oldest *entry, expires int64) {
	switch only := l.onlyChild(); {
	case l.limit != nil && l.limit.shut:
	case l.isOwner():
		winner := l.classes.winner(b.formula, b.now)
		return winner.oldest, winner.expires
	case only != nil:
		return b.census(only)
	case len(l.children.sorted) > 0:
		s := &l.children
		b.sum(s)
		b.renew(s, 1)
		return s.tree.nodes[1].oldest, s.tree.nodes[1].expires
	}
	return nil, state.Never
}

// renew replaces the ceilings below a node that a change or the passing of time has voided.
func (b *Broker) renew(s *siblings, node int) {
	switch at, seat := &s.tree.nodes[node], node-s.tree.leaves(); {
	case at.expires > b.now:
	case seat >= 0:
		at.oldest, at.expires, at.floor, at.measured = nil, state.Never, math.Inf(1), false
		if seat >= len(s.tree.players) {
			return
		}
		l := s.tree.players[seat]
		if at.oldest, at.expires = b.census(l); at.oldest != nil {
			at.seniority, at.floor = at.oldest.seniority, b.usageOf(l)/(1-s.usage.faded)
		}
	default:
		b.renew(s, 2*node)
		b.renew(s, 2*node+1)
		s.tree.gather(node)
	}
}

// lowest returns the least usage of a sibling with a candidate below a node, or else least.
func (b *Broker) lowest(s *siblings, node int, least float64) float64 {
	t, decay := &s.tree, 1-s.usage.faded
	if t.nodes[node].floor*decay*(1-1e-12) >= least {
		return least
	}
	if seat := node - t.leaves(); seat >= 0 {
		used := b.usageOf(t.players[seat])
		t.nodes[node].floor = used / decay
		return min(least, used)
	}
	first := 2 * node
	if t.nodes[first+1].floor < t.nodes[first].floor {
		first++
	}
	least = b.lowest(s, first^1, b.lowest(s, first, least))
	t.gatherFloor(node)
	return least
}

// prepare makes the ceilings of a level's children, of which it must have some, hold now.
func (b *Broker) prepare(parent *level) *instant {
	s := &parent.children
	if s.ready && s.latest.time == b.now {
		return &s.latest
	}
	b.sum(s)
	b.renew(s, 1)
	s.latest, s.ready = instant{time: b.now, past: s.usage.share(1 - s.usage.faded), steady: s.usage.share(s.usage.faded)}, true
	if parent != &b.root {
		s.latest.least = s.usage.share(b.lowest(s, 1, math.Inf(1)))
	}
	b.measureAll(s, 1)
	return &s.latest
}

func (b *Broker) measureAll(s *siblings, node int) {
	switch at, seat := &s.tree.nodes[node], node-s.tree.leaves(); {
	case at.measured || at.oldest == nil:
	case seat >= 0:
		l := s.tree.players[seat]
		b.measure(l, at, b.pointsAt(l, b.excessOf(l)))
	default:
		b.measureAll(s, 2*node)
		b.measureAll(s, 2*node+1)
		s.tree.merge(node, &s.latest)
	}
}

// measure gives a level's leaf a bound as of now. points is the level's own.
func (b *Broker) measure(l *level, leaf *ceiling, points int64) {
	leaf.bound, leaf.as, leaf.measured = b.boundWithin(l), l.parent.children.latest, true
	leaf.rank.score = min(leaf.rank.score+points, highest)
	leaf.past, leaf.steady, leaf.slopes = math.Abs(l.past), l.steady, l.tenant.slopes
}

// boundWithin leaves out the points of the level, which must have a candidate, and of those above it.
func (b *Broker) boundWithin(l *level) bound {
	if l.isOwner() {
		best := l.classes.winner(b.formula, b.now).best
		return bound{rank: b.rankOf(best, 0), slope: best.line.slope}
	}
	if only := l.onlyChild(); only != nil {
		within := b.boundWithin(only)
		within.rank.score += b.pointsAt(only, 0)
		return within
	}
	s := &l.children
	now, top := b.prepare(l), &s.tree.nodes[1]
	return bound{top.at(now), top.slope, top.drift + top.slopes.steepest()*s.reach()*b.pace(&s.usage)}
}

// leader is the best job that a search has found so far.
type leader struct {
	entry *entry
	rank  rank
}

func (best *leader) beatenBy(r rank, points int64) bool {
	return best.entry == nil || rank{r.score + points, r.sequence}.before(best.rank)
}

// searchWithin is given the points of the level and of those above it.
func (b *Broker) searchWithin(l *level, points int64, best *leader) {
	if l.isOwner() {
		e := l.classes.winner(b.formula, b.now).best
		if r := b.rankOf(e, points); best.beatenBy(r, 0) {
			*best = leader{e, r}
		}
	} else if only := l.onlyChild(); only != nil {
		b.searchWithin(only, points+b.pointsAt(only, 0), best)
	} else if now, t := b.prepare(l), &l.children.tree; t.nodes[1].oldest != nil {
		b.search(t, 1, t.nodes[1].at(now), now, points, best)
	}
}

// search is given the node's ceiling as of now.
func (b *Broker) search(t *tenantTree, node int, ceiling rank, now *instant, points int64, best *leader) {
	if t.nodes[node].oldest == nil || !best.beatenBy(ceiling, points) {
		return
	}
	if seat := node - t.leaves(); seat >= 0 {
		l := t.players[seat]
		own := b.pointsAt(l, b.excessOf(l))
		b.searchWithin(l, points+own, best)
		b.measure(l, &t.nodes[node], own)
		return
	}
	first := 2 * node
	high, low := t.nodes[first].at(now), t.nodes[first+1].at(now)
	if low.before(high) {
		first, high, low = first+1, low, high
	}
	b.search(t, first, high, now, points, best)
	b.search(t, first^1, low, now, points, best)
	t.merge(node, now)
}

// Best returns the candidate with the highest score; of equals, the one submitted first.
func (b *Broker) Best() (Candidate, bool) {
	var best leader
	if b.review(); len(b.root.children.sorted) > 0 {
		b.searchWithin(&b.root, 0, &best)
	}
	return best.entry.candidate()
}

// Oldest returns the candidate that has waited longest.
func (b *Broker) Oldest() (Candidate, bool) {
	b.review()
	oldest, _ := b.census(&b.root)
	return oldest.candidate()
}
