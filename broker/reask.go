package broker

import (
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const (
	// staleStep bounds the jobs that one call of Stale visits, so that decisions go on while a long queue is asked about again.
	staleStep = 4096
	// A pass asks about reaskBatch jobs, waits for the answers, and rests for restFactor times as long as they took.
	// Flat out, it would take the processors from decisions and commits, on every server at once.
	reaskBatch    = 1024
	restFactor    = 3
	longestRestMs = 1000
)

// reasking is a pass round the ledger that makes one weight's answers due.
// Each weight has its own, so that a slow one holds up no other.
type reasking struct {
	// It goes down from the cursor, and on from the last of so many slots.
	cursor, slots, slotsLeft int
	// all is false if it is only for the jobs whose size depends on the prices.
	all bool
	// out is set until the question of askedAt is answered, and answered from then until the rest has been worked out.
	out, answered   bool
	askedAt, nextAt int64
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

// reaskJobs starts the passes of the weights to ask about all jobs, and of those to ask about the priced ones.
func (b *Broker) reaskJobs(all, priced weightSet) {
	for i, w := range b.formula {
		if (all | priced).has(i) {
			w.reasking.start(b.ledger.size(), all.has(i))
		}
	}
}

// start goes on from where a pass under way has got to, or frequent starts would keep it from ever reaching some jobs.
func (r *reasking) start(slots int, all bool) {
	r.all = all || r.all && r.slotsLeft > 0
	r.cursor, r.slots, r.slotsLeft = min(r.cursor, slots), slots, slots
}

// reaskStep takes the next step of each pass that has rested, and returns the weights of those.
func (b *Broker) reaskStep() (stepped weightSet) {
	for i, w := range b.formula {
		r := w.reasking
		if r.answered {
			r.answered, r.nextAt = false, b.now+min(restFactor*(b.now-r.askedAt), longestRestMs)
		}
		if r.wakeAt() > b.now {
			continue
		}
		stepped |= 1 << i
		for room, last := reaskBatch, max(0, r.slotsLeft-staleStep); room > 0 && r.slotsLeft > last; {
			r.cursor, r.slotsLeft = (r.cursor+r.slots-1)%r.slots, r.slotsLeft-1
			if c := b.ledger.card(int32(r.cursor)); c.profile != nil && (r.all || c.priced) {
				b.markDue(b.entries[c.serial], 1<<i)
				room--
			}
		}
	}
	return stepped
}

// awaitAnswers has each pass that has stepped, and has more to do, wait for its weight's question.
func (b *Broker) awaitAnswers(stepped weightSet, questions []Question) {
	for i := range questions {
		at := b.formula.find(questions[i].Weight)
		if r := b.formula[at].reasking; stepped.has(at) && r.slotsLeft > 0 {
			questions[i].awaitedBy, r.out, r.askedAt = r, true, b.now
		}
	}
}

func (r *reasking) wakeAt() int64 {
	if r.slotsLeft == 0 || r.out {
		return state.Never
	}
	return r.nextAt
}
