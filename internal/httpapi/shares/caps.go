package shares

import (
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Caps returns where a tenant stands against its own quota, guarantee and budget. Each is nil if it has none.
func Caps(view *state.View, config *state.QueueConfig, tenant string, now time.Time) (quota, guarantee *api.Allowance, budget *api.Budget) {
	policy, row, wall := config.Policy(tenant), view.TenantRow(config.Name, config.LimitKey(tenant)), now.UnixMilli()
	quota, guarantee = allowance(policy.GetQuota()), allowance(policy.GetGuarantee())
	if policy.GetBudget() != nil {
		budget = &api.Budget{Period: policy.Budget.Period.Word()}
	}
	for c := range config.Caps(policy) {
		switch held := float64(c.Most-c.Room(row, wall)) / state.QuotaUnit(c.Resource); c.Kind {
		case state.CapQuota:
			quota.Held[c.Resource] = held
		case state.CapGuarantee:
			guarantee.Held[c.Resource] = held
		case state.CapBudget:
			account := c.Account(row, wall)
			if budget.Renews = time.UnixMilli(account.RenewsTime).UTC(); c.Resource == resource.GPU {
				budget.GPUHours = inHours(c.Resource, account)
			} else {
				budget.CoreHours = inHours(c.Resource, account)
			}
		}
	}
	return quota, guarantee, budget
}

func allowance(amounts []*state.Amount) *api.Allowance {
	if len(amounts) == 0 {
		return nil
	}
	a := &api.Allowance{Amounts: map[string]float64{}, Held: map[string]float64{}}
	for _, amount := range amounts {
		a.Amounts[amount.Name] = float64(amount.Count) / state.QuotaUnit(amount.Name)
	}
	return a
}

func inHours(name string, a state.Account) *api.BudgetHours {
	hours := func(units int64) float64 { return state.BudgetHours(name, units) }
	return &api.BudgetHours{Budget: hours(a.Budget), Granted: hours(a.Granted), Spent: hours(a.Spent), Committed: hours(a.Committed), Left: hours(max(0, a.Left()))}
}
