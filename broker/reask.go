package broker

import "github.com/usher/usher/state/resource"

// staleStep bounds the jobs that one call of Stale visits, so that decisions go on while a long queue is asked about again.
const staleStep = 4096

// reasking is a pass over the ledger, from its last slot to its first, that makes answers due.
type reasking struct {
	// all is the weights to ask about every job, and priced those to ask about the jobs whose size depends on the prices.
	all, priced weightSet
	slotsLeft   int
}

// Reask makes all of a weight's answers stale, as when its plugin is back.
func (b *Broker) Reask(name string) {
	switch at := b.formula.find(name); {
	case at < 0:
	case b.formula[at].scope == PerJob:
		b.reaskJobs(1<<at, 0)
	default:
		b.reaskTenants(1 << at)
	}
}

// SetPrices says what waiting jobs' sizes are reckoned by. The answers for those whose size may change with that are stale.
func (b *Broker) SetPrices(prices resource.Vector) {
	if prices != b.prices {
		b.prices = prices
		b.reaskJobs(0, b.jobWeights)
	}
}

func (b *Broker) reaskTenants(weights weightSet) {
	for _, t := range b.tenants {
		t.due |= weights
	}
	b.tenantsDueAt = b.now
}

// reaskJobs starts the pass over, and keeps the weights of one that is under way.
func (b *Broker) reaskJobs(all, priced weightSet) {
	r := &b.reasking
	if r.all, r.priced = r.all|all, r.priced|priced; r.all|r.priced != 0 {
		r.slotsLeft = b.ledger.size()
	}
}

// reaskStep takes the next step of the pass.
func (b *Broker) reaskStep() {
	r := &b.reasking
	for range min(r.slotsLeft, staleStep) {
		r.slotsLeft--
		switch c := b.ledger.card(int32(r.slotsLeft)); {
		case c.profile == nil:
		case c.priced:
			b.markDue(b.entries[c.serial], r.all|r.priced)
		case r.all != 0:
			b.markDue(b.entries[c.serial], r.all)
		}
	}
	if r.slotsLeft == 0 {
		*r = reasking{}
	}
}
