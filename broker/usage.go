package broker

import "math"

// fewTenants is how many are simply added up. That sum is exact where it matters
// most: when one tenant has all the usage, its share is 1 to the last bit.
const fewTenants = 8

// usage keeps the sum over all tenants without visiting them.
//
// While a tenant's row stays as it is, its usage moves from what it was at a
// base time towards a level: past × d + level × (1 − d), where d is the decay
// since then. d is the same for all tenants, so the sum has that form too.
type usage struct {
	baseAt      int64
	past, level float64
	// edits and peak tell when rounding may have built up in the sums.
	edits int
	peak  float64
	// latest is void unless known is set.
	latest instant
	known  bool
}

// instant is a time and the total usage then. A tenant's share is its past
// times the instant's, plus its level times the instant's.
type instant struct {
	time               int64
	total, past, level float64
}

// faded returns 1 − d.
func (b *Broker) faded() float64 {
	return -math.Expm1(-math.Ln2 * float64(b.now-b.usage.baseAt) / float64(b.config.HalfLifeMs))
}

func (b *Broker) usageOf(t *tenant) float64 { return t.row.Usage(b.config, b.now) / t.shares }

// recount takes in a change to a tenant's usage.
func (b *Broker) recount(t *tenant) {
	u := &b.usage
	if u.edits++; u.edits > 4*len(b.tenants)+64 || b.now-u.baseAt > b.config.HalfLifeMs {
		b.rebase()
		return
	}
	u.past, u.level, u.known = u.past-t.past, u.level-t.level, false
	faded := b.faded()
	t.level = t.row.Level(b.config) / t.shares
	t.past = (b.usageOf(t) - t.level*faded) / (1 - faded)
	u.past, u.level = u.past+t.past, u.level+t.level
}

// rebase adds everything up afresh, in the order of the tenants' names.
func (b *Broker) rebase() {
	u := usage{baseAt: b.now}
	for _, t := range b.tenants {
		t.past, t.level = b.usageOf(t), t.row.Level(b.config)/t.shares
		u.past, u.level = u.past+t.past, u.level+t.level
	}
	u.peak = u.past
	b.usage = u
	b.tenantTree.touchAll()
}

func (b *Broker) instant() instant {
	u := &b.usage
	if u.known && u.latest.time == b.now {
		return u.latest
	}
	faded := b.faded()
	total := u.past*(1-faded) + u.level*faded
	// What is left once a far larger amount has been taken away is mostly rounding.
	if u.peak = max(u.peak, total); total < u.peak/1024 || faded > 0.5 {
		b.rebase()
		faded, total = 0, u.past
	}
	if len(b.tenants) <= fewTenants {
		total = 0
		for _, t := range b.tenants {
			total += b.usageOf(t)
		}
	}
	u.latest, u.known = instant{time: b.now, total: total}, true
	if total > 0 {
		u.latest.past, u.latest.level = (1-faded)/total, faded/total
	}
	return u.latest
}

func (b *Broker) shareOf(t *tenant, total float64) float64 {
	if total <= 0 {
		return 0
	}
	return b.usageOf(t) / total
}
