package broker

import "math"

// fewTenants is how many are simply added up. That sum is exact where it matters
// most: when one tenant has all the usage, its share is 1 to the last bit.
const fewTenants = 8

// usage keeps the sum over some siblings without visiting them.
//
// While a level's row stays as it is, its usage moves from what it was at a
// base time towards a steady one: past × d + steady × (1 − d), where d is the decay
// since then. d is the same for all, so the sum has that form too.
type usage struct {
	baseAt       int64
	past, steady float64
	// edits and peak tell when rounding may have built up in the sums.
	edits int
	peak  float64
	// These two are as of summedAt, and void unless known is set.
	total, faded float64
	summedAt     int64
	known        bool
	// reach is 0 until it has been worked out.
	reach float64
}

// instant is a time, and how some siblings stand then. The share of one is its past
// times the instant's, plus its steady usage times the instant's.
type instant struct {
	time         int64
	past, steady float64
	// least is the smallest share among those that have a candidate. At the top of the tree it is 0.
	least float64
}

// faded returns 1 − d.
func (b *Broker) faded(u *usage) float64 {
	return -math.Expm1(-math.Ln2 * float64(b.now-u.baseAt) / float64(b.config.HalfLifeMs))
}

func (b *Broker) usageOf(l *level) float64 { return l.row.Usage(b.config, b.now) / l.shares }

// recount takes in a change to a level's usage.
func (b *Broker) recount(l *level) {
	if l.parent.onlyChild() != nil {
		return
	}
	s := &l.parent.children
	u := &s.usage
	if u.edits++; u.edits > 4*len(s.sorted)+64 || b.now-u.baseAt > b.config.HalfLifeMs {
		b.rebase(s)
		return
	}
	u.past, u.steady, u.known, u.reach = u.past-l.past, u.steady-l.steady, false, 0
	faded := b.faded(u)
	l.steady = l.row.SteadyUsage(b.config) / l.shares
	l.past = (b.usageOf(l) - l.steady*faded) / (1 - faded)
	u.past, u.steady = u.past+l.past, u.steady+l.steady
}

// rebase adds everything up afresh.
func (b *Broker) rebase(s *siblings) {
	u := usage{baseAt: b.now}
	for _, l := range s.sorted {
		l.past, l.steady = b.usageOf(l), l.row.SteadyUsage(b.config)/l.shares
		u.past, u.steady = u.past+l.past, u.steady+l.steady
	}
	u.peak = u.past
	s.usage, s.ready = u, false
	s.tree.touchAll()
}

// sum brings the total up to now.
func (b *Broker) sum(s *siblings) {
	u := &s.usage
	if u.known && u.summedAt == b.now {
		return
	}
	faded := b.faded(u)
	total := u.past*(1-faded) + u.steady*faded
	// What is left once a far larger amount has been taken away is mostly rounding.
	if u.peak = max(u.peak, total); total < u.peak/1024 || faded > 0.5 {
		b.rebase(s)
		faded, total = 0, u.past
	}
	if len(s.sorted) <= fewTenants {
		total = 0
		for _, l := range s.sorted {
			total += b.usageOf(l)
		}
	}
	u.total, u.faded, u.summedAt, u.known = total, faded, b.now, true
}

func (u *usage) share(used float64) float64 {
	if u.total <= 0 {
		return 0
	}
	return used / u.total
}

// pace bounds, for all the time to come, the part of the way to its steady value that a share moves in a millisecond.
func (b *Broker) pace(u *usage) float64 {
	if u.steady <= 0 {
		return 0
	}
	return math.Ln2 / float64(b.config.HalfLifeMs) * min(max(1, u.steady/u.total), highest)
}

// fewSiblings is how many cost less to visit than a loose bound on their reach would.
const fewSiblings = 32

// reach bounds how far one share less another can still move. Each goes from what it is now to its steady value.
// The siblings must be prepared.
func (s *siblings) reach() float64 {
	u, now, top := &s.usage, &s.latest, &s.tree.nodes[1]
	if len(s.sorted) > fewSiblings || u.steady <= 0 {
		return 2 * max(top.past*now.past+top.steady*now.steady, top.steady/max(u.steady, top.steady, 1))
	}
	if u.reach == 0 {
		var least, most float64
		for _, l := range s.sorted {
			way := l.steady/u.steady - l.past*now.past - l.steady*now.steady
			least, most = min(least, way), max(most, way)
		}
		u.reach = most - least + 1e-9 // For rounding.
	}
	return u.reach
}
