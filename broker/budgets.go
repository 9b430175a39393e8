package broker

import "github.com/usher/usher/state"

// retellPaceMs is how often the weights are asked again about tenants whose budgets have moved.
const retellPaceMs = 10_000

// retelling is the levels of whose budgets the weights have yet to hear.
type retelling struct {
	levels map[*level]struct{}
	nextAt int64
}

func (b *Broker) retell(l *level) { b.retelling.levels[l] = struct{}{} }

// retellBudgets makes the answers about the tenants under those budgets due.
func (b *Broker) retellBudgets() {
	r := &b.retelling
	if b.review(); len(r.levels) == 0 || b.now < r.nextAt {
		return
	}
	var visit func(l *level)
	visit = func(l *level) {
		if l.tenant.due |= ^b.jobWeights; l.key.Part == state.Tenant_TREE {
			for _, child := range l.children.sorted {
				visit(child)
			}
		}
	}
	for l := range r.levels {
		visit(l)
	}
	clear(r.levels)
	r.nextAt, b.tenantsDueAt = b.now+retellPaceMs, b.now
}

// budgetLeft returns, in hours by resource, the least that a tenant or one above it may still commit. It is nil if none has a budget.
func (b *Broker) budgetLeft(tenant string) (left map[string]float64) {
	for policy, key := range b.config.Lineage(tenant) {
		for c := range b.config.Caps(policy) {
			if c.Kind != state.CapBudget {
				continue
			}
			hours := state.BudgetHours(c.Resource, max(0, c.Room(b.TenantRow(key), b.now+b.limits.skew)))
			if left == nil {
				left = map[string]float64{}
			}
			if known, ok := left[c.Resource]; !ok || hours < known {
				left[c.Resource] = hours
			}
		}
	}
	return left
}
