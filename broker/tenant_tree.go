package broker

import (
	"math"

	"github.com/usher/usher/state"
)

// tenantTree is a tree over the tenants, which finds the best job without visiting them all.
//
// Every placement moves every tenant's share, so no order of tenants lasts.
// Each branch keeps a ceiling instead: a rank that no job below it can beat, and
// how fast that can rise. A search skips the branches whose ceiling is below the
// best job found, and tightens those that it enters. Only exact scores are ever
// compared with each other, so a loose ceiling costs time and never the order.
type tenantTree struct{ tree[*tenant, ceiling] }

// ceiling bounds the jobs below a branch.
type ceiling struct {
	// oldest is nil if there are no candidates.
	oldest *entry
	// seniority is the oldest's, copied so that a merge touches no other memory.
	seniority seniority
	expires   int64
	// rank held at the instant as. It may rise by slope for each millisecond,
	// and by the other two for each unit that the instant's parts move.
	rank              rank
	as                instant
	slope             int64
	perPast, perLevel float64
}

func (c ceiling) expiry() int64 { return c.expires }

func (ceiling) expired() ceiling { return ceiling{expires: math.MinInt64} }

// highest is above every score, and leaves room to add one more without overflow.
const highest = 4e18

func (c *ceiling) at(now instant) rank {
	bound := c.rank
	if now == c.as {
		return bound
	}
	bound.score = min(bound.score+c.slope*(now.time-c.as.time), highest)
	if c.perPast+c.perLevel > 0 {
		// The allowances are for rounding: of the shares, and of each term to whole points.
		rise := c.perPast*(math.Abs(now.past-c.as.past)+1e-12*now.past) + c.perLevel*(math.Abs(now.level-c.as.level)+1e-12*now.level)
		bound.score = min(bound.score+int64(min(rise, highest))+64, highest)
	}
	return bound
}

// measure gives a tenant's leaf the exact rank of its best job, and returns that job.
func (b *Broker) measure(t *tenant, leaf *ceiling, now instant) *entry {
	winner := b.winnerOf(t)
	*leaf = ceiling{oldest: winner.oldest, expires: winner.expires, as: now}
	if winner.best != nil {
		leaf.seniority = winner.oldest.seniority
		steepest := b.formula.steepest(t.answers)
		leaf.rank, leaf.slope = b.rankOf(winner.best, b.pointsOf(t, now.total)), winner.best.line.slope
		leaf.perPast, leaf.perLevel = steepest*math.Abs(t.past), steepest*t.level
	}
	return winner.best
}

// merge makes a branch's ceiling from its children's.
func (l *tenantTree) merge(node int, now instant) {
	left, right := &l.nodes[2*node], &l.nodes[2*node+1]
	if left.oldest == nil {
		left, right = right, left
	}
	merged := *left
	merged.expires = min(left.expires, right.expires)
	if right.oldest != nil {
		merged.rank, merged.as = left.at(now), now
		if other := right.at(now); other.before(merged.rank) {
			merged.rank = other
		}
		if right.seniority.above(left.seniority) {
			merged.oldest, merged.seniority = right.oldest, right.seniority
		}
		merged.slope = max(left.slope, right.slope)
		merged.perPast, merged.perLevel = max(left.perPast, right.perPast), max(left.perLevel, right.perLevel)
	}
	l.nodes[node] = merged
}

// renew replaces the ceilings below a node that a change or the passing of time has voided.
func (b *Broker) renew(node int, now instant) {
	l := &b.tenantTree
	switch seat := node - l.leaves(); {
	case l.nodes[node].expires > now.time:
	case seat >= len(l.players):
		l.nodes[node] = ceiling{expires: state.Never}
	case seat >= 0:
		b.measure(l.players[seat], &l.nodes[node], now)
	default:
		b.renew(2*node, now)
		b.renew(2*node+1, now)
		l.merge(node, now)
	}
}

// leader is the best job that a search has found so far.
type leader struct {
	entry *entry
	rank  rank
}

func (b *Broker) search(node int, now instant, best *leader) {
	l := &b.tenantTree
	if at := &l.nodes[node]; at.oldest == nil || best.entry != nil && !at.at(now).before(best.rank) {
		return
	}
	if seat := node - l.leaves(); seat >= 0 {
		if e := b.measure(l.players[seat], &l.nodes[node], now); best.entry == nil || l.nodes[node].rank.before(best.rank) {
			*best = leader{e, l.nodes[node].rank}
		}
		return
	}
	first := 2 * node
	if l.nodes[first+1].at(now).before(l.nodes[first].at(now)) {
		first++
	}
	b.search(first, now, best)
	b.search(first^1, now, best)
	l.merge(node, now)
}

// Best returns the candidate with the highest score; of equals, the one submitted first.
func (b *Broker) Best() (Candidate, bool) {
	var best leader
	if len(b.tenantTree.players) > 0 {
		now := b.instant()
		b.renew(1, now)
		b.search(1, now, &best)
	}
	return best.entry.candidate()
}

// Oldest returns the candidate that has waited longest.
func (b *Broker) Oldest() (Candidate, bool) {
	if len(b.tenantTree.players) == 0 {
		return Candidate{}, false
	}
	b.renew(1, b.instant())
	return b.tenantTree.nodes[1].oldest.candidate()
}
