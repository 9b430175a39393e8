package config

import (
	"math"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const maxQuota = 1_000_000_000

var (
	periodWords = []string{
		state.Budget_MONTH: "month", state.Budget_DAY: "day", state.Budget_WEEK: "week", state.Budget_QUARTER: "quarter", state.Budget_YEAR: "year",
	}
	// budgetSettings is sorted by resource.
	budgetSettings = []struct{ name, resource string }{{"core_hours", resource.Cores}, {"gpu_hours", resource.GPU}}
)

// readAmounts reads a quota or a guarantee. An empty block undoes that of tenant_defaults.
func readAmounts(q *state.QueueConfig, s *section) (amounts []*state.Amount) {
	// A type of device other than gpu is known by its price.
	names := []string{resource.Cores, resource.Memory, resource.GPU}
	for _, named := range slices.Concat(q.Pools, q.Prices) {
		names = append(names, named.Name)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if count, ok := readAmount(name, s); ok {
			amounts = append(amounts, &state.Amount{Name: name, Count: count})
		}
	}
	return amounts
}

func readAmount(name string, s *section) (count int64, ok bool) {
	switch name {
	case resource.Cores:
		var cores float64
		ok = number(s, name, &cores, 0, maxQuota)
		return int64(math.Round(cores * state.Millicores)), ok
	case resource.Memory:
		var text string
		if !s.get(name, cty.String, `text such as "64G", or megabytes`, &text) {
			return 0, false
		}
		count, err := hcltext.ParseMegabytes(text, 0)
		if err != nil {
			s.failf(name, "%.40q is no amount of memory: %v", text, err)
		}
		return count, err == nil
	}
	var whole int
	ok = number(s, name, &whole, 0, maxQuota)
	return int64(whole), ok
}

// readBudget returns nil for an empty block, which undoes that of tenant_defaults.
func readBudget(s *section) *state.Budget {
	budget := &state.Budget{}
	if word := ""; s.choice("period", &word, periodWords...) {
		budget.Period = state.Budget_Period(slices.Index(periodWords, word))
	}
	for _, setting := range budgetSettings {
		if hours := 0.0; number(s, setting.name, &hours, 0, state.MaxBudgetHours) {
			budget.Amounts = append(budget.Amounts, &state.Amount{Name: setting.resource, Count: state.BudgetUnits(setting.resource, hours)})
		}
	}
	if s.receiver(&budget.Notify); budget.Amounts != nil {
		return budget
	}
	if len(s.body.Attributes) == 1 && s.body.Attributes["period"] != nil || budget.Notify != "" {
		s.faults.Addf(s.header, "this budget does not say how much: add core_hours or gpu_hours")
	}
	return nil
}

func find(amounts []*state.Amount, name string) *state.Amount {
	if at := slices.IndexFunc(amounts, func(a *state.Amount) bool { return a.Name == name }); at >= 0 {
		return amounts[at]
	}
	return nil
}

func describe(name string, count int64) string {
	return state.Cap{Kind: state.CapQuota, Resource: name}.Amount(count)
}

// within returns where a block of the section says something of a resource, for a fault.
func (s *section) within(block, name string) *section {
	for _, inner := range s.body.Blocks {
		if inner.Type == block && inner.Body.Attributes[name] != nil {
			return &section{body: inner.Body, faults: s.faults}
		}
	}
	return s
}

// checkGuarantee refuses one that a quota, or the guarantee of a tenant above, would not let it have.
func checkGuarantee(policy *state.TenantPolicy, path []*state.TenantPolicy, s *section) {
	for _, own := range policy.Guarantee {
		for _, above := range slices.Backward(append(slices.Clip(path), policy)) {
			kind, bound := "guarantee", find(above.Guarantee, own.Name)
			if bound == nil || bound.Count >= own.Count {
				kind, bound = "quota", find(above.Quota, own.Name)
			}
			if bound != nil && bound.Count < own.Count {
				s.within("guarantee", own.Name).failf(own.Name, "tenant %q is guaranteed %s, which is above the %s of tenant %q, %s",
					policy.Name, describe(own.Name, own.Count), kind, above.Name, describe(own.Name, bound.Count))
				break
			}
		}
	}
}

// checkGuaranteeSum refuses children that are promised more, together, than their parent.
func checkGuaranteeSum(parent *state.TenantPolicy, children []*state.TenantPolicy, s *section) {
	for _, bound := range parent.Guarantee {
		var sum, most int64
		var names []string
		for _, child := range children {
			if count := find(child.Guarantee, bound.Name).GetCount(); count > 0 {
				sum, most, names = sum+count, max(most, count), append(names, child.Name)
			}
		}
		if sum > bound.Count && most <= bound.Count {
			s.within("guarantee", bound.Name).failf(bound.Name, "tenant %q is guaranteed %s, but its children are guaranteed %s together (%.200s)",
				parent.Name, describe(bound.Name, bound.Count), describe(bound.Name, sum), strings.Join(names, ", "))
		}
	}
}

func (w *writer) amounts(block string, amounts, inherited []*state.Amount) {
	if slices.EqualFunc(amounts, inherited, (*state.Amount).EqualVT) {
		return
	}
	w.block(block, func() {
		for _, amount := range amounts {
			w.set(amount.Name, formatNumber(float64(amount.Count)/state.QuotaUnit(amount.Name)), true)
		}
	})
}

func (w *writer) budget(budget *state.Budget) {
	w.set("period", hcltext.Quote(budget.GetPeriod().Word()), budget != nil)
	for _, setting := range budgetSettings {
		amount := find(budget.GetAmounts(), setting.resource)
		w.set(setting.name, formatNumber(state.BudgetHours(setting.resource, amount.GetCount())), amount != nil)
	}
	w.set("notify", hcltext.Quote(budget.GetNotify()), budget.GetNotify() != "")
}
