package state

import (
	"iter"
	"math"

	"github.com/usher/usher/state/message"
)

var tenants = table[Tenant]{
	name: "tenants",
	key:  func(t *Tenant) []byte { return key(t.Queue, t.Name) },
}

// Tenant returns one tenant of a queue, or nil.
func (v *View) Tenant(queue, name string) *Tenant {
	return tenants.get(v.txn, key(queue, name))
}

// Tenants yields a queue's tenants, by name.
func (v *View) Tenants(queue string) iter.Seq[*Tenant] {
	return tenants.scan(v.txn, primary, key(queue))
}

// Usage returns, in size times seconds, what the tenant has used, decayed to
// now, plus the lookahead's worth of what it holds. A nil tenant has none.
func (t *Tenant) Usage(config *QueueConfig, now int64) float64 {
	if t == nil {
		return 0
	}
	return t.usedBy(config, now) + float64(t.Holds)*float64(config.LookaheadMs)/1000
}

// Level returns the usage that the tenant would reach if it held for ever what it holds now.
func (t *Tenant) Level(config *QueueConfig) float64 {
	return float64(t.GetHolds()) * (float64(config.HalfLifeMs)/math.Ln2 + float64(config.LookaheadMs)) / 1000
}

func (t *Tenant) usedBy(config *QueueConfig, now int64) float64 {
	return decayed(t.Used, t.Holds, now-t.UsedAt, config.HalfLifeMs)
}

// settled returns a copy whose usage is brought up to now.
func (t *Tenant) settled(config *QueueConfig, now int64) *Tenant {
	after := copyOf(t)
	after.Used, after.UsedAt = after.usedBy(config, now), max(now, after.UsedAt)
	return after
}

// Holding returns the tenant as it is once an allocation has been placed. The receiver may be nil.
func (t *Tenant) Holding(config *QueueConfig, allocation *Allocation, now int64) *Tenant {
	after := t.settled(config, now)
	after.Queue, after.Name = allocation.Queue, allocation.Tenant
	after.Holds += allocation.Price()
	after.Running++
	return after
}

// release ends the charge for an allocation. One that never started is refunded.
func (tx *transaction) release(allocation *Allocation) {
	config := tx.Queue(allocation.Queue).Config
	before := tx.Tenant(allocation.Queue, allocation.Tenant)
	after := before.settled(config, tx.now())
	after.Holds -= allocation.Price()
	after.Running--
	if allocation.State() == Allocation_WITHDRAWN {
		after.Used -= decayed(0, allocation.Price(), tx.now()-allocation.PlacedAt, config.HalfLifeMs)
		// What is left of rounding would count as a whole share on an idle queue.
		if after.Used < float64(allocation.Price())*1e-6 {
			after.Used = 0
		}
	}
	tx.putTenant(before, after)
}

func (tx *transaction) queuedBy(queue, tenant string) int32 {
	if tx.tally != nil {
		return tx.Tenant(queue, tenant).GetQueued() + tx.tally.queued[tenant]
	}
	return tx.Tenant(queue, tenant).GetQueued()
}

func (tx *transaction) countQueued(queue, name string, change int32) {
	if change == 0 {
		return
	}
	before := tx.Tenant(queue, name)
	if tx.tally != nil && before != nil {
		tx.tally.queued[name] += change
		tx.queuedCount += change
		return
	}
	after := copyOf(before)
	after.Queue, after.Name = queue, name
	after.Queued += change
	tx.putTenant(before, after)
}

func (tx *transaction) putTenant(before, after *Tenant) {
	if after == nil {
		tenants.remove(tx.txn, before)
	} else {
		tenants.put(tx.txn, after)
	}
	tx.countTenant(before, -1)
	tx.countTenant(after, +1)
	tx.changes.Tenants = append(tx.changes.Tenants, Change[Tenant]{before, after})
}

func (tx *transaction) countTenant(row *Tenant, sign int32) {
	if row != nil {
		tx.tenantCount += sign
		tx.queuedCount += sign * row.Queued
	}
}

func (c *Command_ResetUsage) apply(tx *transaction) (*Result, error) {
	if _, err := tx.FindQueue(c.ResetUsage.Queue); err != nil {
		return nil, err
	}
	before := tx.Tenant(c.ResetUsage.Queue, c.ResetUsage.Tenant)
	if before == nil {
		return nil, Refuse(ErrNotFound, message.NoSuchTenant, c.ResetUsage.Queue, c.ResetUsage.Tenant)
	}
	after := copyOf(before)
	after.Used, after.UsedAt = 0, tx.now()
	tx.putTenant(before, after)
	return &Result{}, nil
}

// QueuedJobs returns how many jobs have something left to place, in all queues.
func (v *View) QueuedJobs() int { return int(v.queuedCount) }
