package scoring

import (
	"github.com/usher/usher/broker"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/state"
)

// DescribeTenants returns what a weight sees of a question's tenants.
func DescribeTenants(question broker.Question) []weights.Tenant {
	tenants := make([]weights.Tenant, len(question.Tenants))
	for i, name := range question.Tenants {
		tenants[i] = DescribeTenant(question.Config, name)
		tenants[i].BudgetLeft = question.BudgetsLeft[i]
	}
	return tenants
}

// DescribeTenant returns what a weight sees of a tenant while nothing has been spent.
func DescribeTenant(queue *state.QueueConfig, name string) weights.Tenant {
	own := queue.Policy(name)
	policy := &weights.Policy{
		Path: queue.Path(name), Shares: queue.Shares(name),
		MaxRunning: int(own.GetMaxRunning()), MaxQueued: int(own.GetMaxQueued()), MaxPriority: int(own.GetMaxPriority()),
		Quota: least(nil, own.GetQuota(), inUnits), Guarantee: least(nil, own.GetGuarantee(), inUnits),
		Budget: least(nil, own.GetBudget().GetAmounts(), state.BudgetHours),
	}
	for above := range queue.Lineage(name) {
		policy.BudgetLeft = least(policy.BudgetLeft, above.GetBudget().GetAmounts(), state.BudgetHours)
	}
	return weights.Tenant{Name: name, Policy: policy}
}

func inUnits(name string, count int64) float64 { return float64(count) / state.QuotaUnit(name) }

// least puts amounts into a map, which may be nil, where it has no smaller one.
func least(into map[string]float64, amounts []*state.Amount, convert func(name string, count int64) float64) map[string]float64 {
	for _, amount := range amounts {
		if into == nil {
			into = map[string]float64{}
		}
		value := convert(amount.Name, amount.Count)
		if known, ok := into[amount.Name]; !ok || value < known {
			into[amount.Name] = value
		}
	}
	return into
}
