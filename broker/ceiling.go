package broker

import "math"

// tenantTree is a tree over some siblings, which finds their best job without visiting them all.
//
// Every placement moves every sibling's share, so no order of them lasts.
// Each branch keeps a ceiling instead: a rank that no job below it can beat, and
// how fast that can rise. A search skips the branches whose ceiling is below the
// best job found, and tightens those that it enters. Only exact scores are ever
// compared with each other, so a loose ceiling costs time and never the order.
type tenantTree struct{ tree[*level, ceiling] }

// ceiling bounds the jobs below a branch.
type ceiling struct {
	// oldest is nil if there are no candidates.
	oldest *entry
	// seniority is the oldest's, copied so that a merge touches no other memory.
	seniority seniority
	expires   int64
	// floor is no more than the usage of any sibling with a candidate, divided by the decay. That only ever rises.
	floor float64

	// The rest is void unless measured is set.
	measured bool
	// The bound held at the instant as.
	bound
	as instant
	// These say how far it can move with the instant. The first two are the most of any sibling.
	past, steady float64
	slopes       slopes
}

// bound is a rank that no job beats. Each millisecond adds at most slope by the jobs' curves, and drift by the shares further down.
type bound struct {
	rank  rank
	slope int64
	drift float64
}

// slopes is the range of the rates at which points change with a share.
type slopes struct{ least, most float64 }

func (s slopes) steepest() float64 { return max(-s.least, s.most) }

func (c ceiling) expiry() int64 { return c.expires }

func (ceiling) expired() ceiling { return ceiling{expires: math.MinInt64} }

// highest is above every score, and leaves room to add one more without overflow.
const highest = 4e18

func (c *ceiling) at(now *instant) rank {
	at := c.rank
	if *now == c.as {
		return at
	}
	elapsed := now.time - c.as.time
	at.score = min(at.score+c.slope*elapsed, highest)
	// The allowances are for rounding: of the shares, and of each term to whole points.
	moved := c.past*(math.Abs(now.past-c.as.past)+1e-12*now.past) + c.steady*(math.Abs(now.steady-c.as.steady)+1e-12*now.steady)
	rise := c.slopes.steepest()*moved + c.drift*float64(elapsed)
	if fall := c.as.least - now.least; fall != 0 {
		rise += max(c.slopes.least*fall, c.slopes.most*fall) + 1e-12*c.slopes.steepest()
	}
	if rise != 0 {
		at.score = min(at.score+int64(min(rise, highest))+512, highest)
	}
	return at
}

// gather says of a branch who waits below it.
func (t *tenantTree) gather(node int) {
	left, right, at := &t.nodes[2*node], &t.nodes[2*node+1], &t.nodes[node]
	at.expires, at.measured = min(left.expires, right.expires), false
	if left.oldest == nil || right.oldest != nil && right.seniority.above(left.seniority) {
		left = right
	}
	at.oldest, at.seniority = left.oldest, left.seniority
	t.gatherFloor(node)
}

func (t *tenantTree) gatherFloor(node int) {
	t.nodes[node].floor = min(t.nodes[2*node].floor, t.nodes[2*node+1].floor)
}

// merge makes a branch's bound from its children's.
func (t *tenantTree) merge(node int, now *instant) {
	left, right, at := &t.nodes[2*node], &t.nodes[2*node+1], &t.nodes[node]
	if left.oldest == nil {
		left, right = right, left
	}
	at.measured = true
	if right.oldest == nil {
		at.bound, at.as, at.past, at.steady, at.slopes = left.bound, left.as, left.past, left.steady, left.slopes
		return
	}
	at.rank, at.as = left.at(now), *now
	if other := right.at(now); other.before(at.rank) {
		at.rank = other
	}
	at.slope, at.drift = max(left.slope, right.slope), max(left.drift, right.drift)
	at.past, at.steady = max(left.past, right.past), max(left.steady, right.steady)
	at.slopes = slopes{min(left.slopes.least, right.slopes.least), max(left.slopes.most, right.slopes.most)}
}
