package state

import (
	"iter"
	"math"
	"slices"

	"github.com/usher/usher/state/message"
)

// TenantKey names one row of a queue's tenant tree.
type TenantKey struct {
	Name  string
	Part  Tenant_Part
	Owner string
}

// Key returns the row's place in its queue's tree.
func (t *Tenant) Key() TenantKey { return TenantKey{t.Name, t.Part, t.Owner} }

// OwnerKey names the row of the owner that an allocation is charged to.
func (a *Allocation) OwnerKey() TenantKey {
	return TenantKey{a.Tenant, Tenant_OWNER, a.Owner.GetName()}
}

var tenants = table[Tenant]{
	name: "tenants",
	key:  func(t *Tenant) []byte { return t.Key().in(t.Queue) },
}

func (k TenantKey) in(queue string) []byte { return key(queue, k.Part.letter(), k.Name, k.Owner) }

func (p Tenant_Part) letter() string { return "abc"[p : p+1] }

// Tenant returns the row of a tenant's own jobs, or nil.
func (v *View) Tenant(queue, name string) *Tenant { return v.TenantRow(queue, TenantKey{Name: name}) }

// TenantRow returns any row of a queue's tree, or nil.
func (v *View) TenantRow(queue string, at TenantKey) *Tenant { return tenants.get(v.txn, at.in(queue)) }

// Tenants yields the rows of the tenants' own jobs, by name.
func (v *View) Tenants(queue string) iter.Seq[*Tenant] { return v.tenantParts(queue, Tenant_OWN) }

// Owners yields the rows of a tenant's owners, by name.
func (v *View) Owners(queue, tenant string) iter.Seq[*Tenant] {
	return tenants.scan(v.txn, primary, key(queue, Tenant_OWNER.letter(), tenant))
}

func (v *View) tenantParts(queue string, part Tenant_Part) iter.Seq[*Tenant] {
	return tenants.scan(v.txn, primary, key(queue, part.letter()))
}

// TenantRows yields all the rows of a queue's tree.
func (v *View) TenantRows(queue string) iter.Seq[*Tenant] {
	return tenants.scan(v.txn, primary, key(queue))
}

// editTenant returns a row, which may be nil, and a copy to change.
func (tx *transaction) editTenant(queue string, at TenantKey) (before, after *Tenant) {
	before = tx.TenantRow(queue, at)
	return before, before.named(queue, at)
}

func (t *Tenant) named(queue string, at TenantKey) *Tenant {
	after := copyOf(t)
	after.Queue, after.Name, after.Part, after.Owner = queue, at.Name, at.Part, at.Owner
	return after
}

// Usage returns, in size times seconds, what the tenant has used, decayed to
// now, plus the lookahead's worth of what it holds. A nil tenant has none.
func (t *Tenant) Usage(config *QueueConfig, now int64) float64 {
	if t == nil {
		return 0
	}
	return t.usedBy(config, now) + float64(t.Holds)*float64(config.LookaheadMs)/1000
}

// SteadyUsage returns the usage that the tenant would reach if it held for ever what it holds now.
func (t *Tenant) SteadyUsage(config *QueueConfig) float64 {
	return float64(t.GetHolds()) * (float64(config.HalfLifeMs)/math.Ln2 + float64(config.LookaheadMs)) / 1000
}

func (t *Tenant) usedBy(config *QueueConfig, now int64) float64 {
	return decayed(t.Used, t.Holds, now-t.UsedAt, config.HalfLifeMs)
}

// settle brings the usage of a row that is being edited up to now.
func (t *Tenant) settle(config *QueueConfig, now int64) {
	t.Used, t.UsedAt = t.usedBy(config, now), max(now, t.UsedAt)
}

// Holding returns the row at a key as it is once an allocation has been placed. The receiver may be nil.
func (t *Tenant) Holding(config *QueueConfig, at TenantKey, allocation *Allocation, now int64) *Tenant {
	after := t.named(allocation.Queue, at)
	after.settle(config, now)
	after.count(config, allocation, +1)
	return after
}

// count adds a live allocation to a row that is being edited or, with -1, takes it away.
func (t *Tenant) count(config *QueueConfig, allocation *Allocation, sign int64) {
	t.Holds += sign * allocation.Price()
	t.Running += int32(sign)
	if t.Part == Tenant_TREE {
		t.Balance = t.Balance.counting(config, config.Policy(t.Name), allocation, sign)
	}
}

// charged yields the keys of the rows that count an allocation.
func (a *Allocation) charged(config *QueueConfig) iter.Seq[TenantKey] {
	if a.Itemized {
		return config.Upwards(a.OwnerKey())
	}
	return config.Upwards(TenantKey{Name: a.Tenant})
}

func (tx *transaction) charge(config *QueueConfig, allocation *Allocation) {
	for at := range allocation.charged(config) {
		before := tx.TenantRow(config.Name, at)
		tx.putTenant(before, before.Holding(config, at, allocation, tx.now()))
	}
}

// release ends the charge for an allocation. One that never started is refunded.
func (tx *transaction) release(allocation *Allocation) {
	config := tx.Queue(allocation.Queue).Config
	for at := range allocation.charged(config) {
		before, after := tx.editTenant(config.Name, at)
		after.settle(config, tx.now())
		after.count(config, allocation, -1)
		if allocation.State() == Allocation_WITHDRAWN {
			after.Used -= decayed(0, allocation.Price(), tx.now()-allocation.PlacedAt, config.HalfLifeMs)
			// What is left of rounding would count as a whole share on an idle queue.
			if after.Used < float64(allocation.Price())*1e-6 {
				after.Used = 0
			}
		}
		if at.Part == Tenant_TREE {
			tx.spend(config, after, allocation)
			tx.notifyIfSpent(config, before, after, allocation)
		}
		tx.putTenant(before, after)
	}
	if tx.header.Format >= FormatOfOwners {
		tx.enter(config, allocation)
	}
}

// queuedAt includes what a batch has yet to add to a row.
func (tx *transaction) queuedAt(config *QueueConfig, at TenantKey) int32 {
	queued := tx.TenantRow(config.Name, at).GetQueued()
	switch {
	case tx.tally == nil:
	case at.Part == Tenant_OWN:
		queued += tx.tally.queued[at.Name]
	default:
		for tenant, count := range tx.tally.queued {
			if config.Within(tenant, at.Name) {
				queued += count
			}
		}
	}
	return queued
}

func (tx *transaction) countQueued(queue, name string, change int32) {
	if change == 0 {
		return
	}
	if tx.tally != nil && tx.Tenant(queue, name) != nil {
		tx.tally.queued[name] += change
		tx.queuedCount += change
		return
	}
	for at := range tx.Queue(queue).Config.Upwards(TenantKey{Name: name}) {
		before, after := tx.editTenant(queue, at)
		after.Queued += change
		tx.putTenant(before, after)
	}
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
	if row != nil && row.Part == Tenant_OWN {
		tx.tenantCount += sign
		tx.queuedCount += sign * row.Queued
	}
}

// The reset of a tenant is that of all below it. It leaves the ledger and budgets alone.
func (c *Command_ResetUsage) apply(tx *transaction) (*Result, error) {
	queue, err := tx.FindQueue(c.ResetUsage.Queue)
	if err != nil {
		return nil, err
	}
	config, name := queue.Config, c.ResetUsage.Tenant
	if tx.Tenant(config.Name, name) == nil && tx.TenantRow(config.Name, config.LimitKey(name)) == nil {
		return nil, Refuse(ErrNotFound, message.NoSuchTenant, config.Name, name)
	}
	for _, before := range slices.Collect(tx.TenantRows(config.Name)) {
		if before.Part != Tenant_TREE && config.Within(before.Name, name) {
			after := copyOf(before)
			after.Used, after.UsedAt = 0, tx.now()
			tx.putTenant(before, after)
		}
	}
	tx.recountTrees(config)
	return &Result{}, nil
}

// QueuedJobs returns how many jobs have something left to place, in all queues.
func (v *View) QueuedJobs() int { return int(v.queuedCount) }
