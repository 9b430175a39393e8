package state

import (
	"slices"
	"time"

	"github.com/usher/usher/state/message"
	"github.com/usher/usher/state/resource"
)

const (
	// HourMs turns a budget's hours into its units.
	HourMs = 3600 * 1000
	// MaxBudgetHours bounds a budget, and the grants on top of it, so that their sum stays below mostNeed.
	MaxBudgetHours = 300_000_000
)

// Account is where a budget stands in one period, in its units.
type Account struct {
	Budget, Granted int64
	// Spent is what ended allocations consumed, and Committed what live ones will have if they run to their limits.
	Spent, Committed int64
	// Renews is the first day of the next period, and RenewsTime its first Unix millisecond.
	Renews     Day
	RenewsTime int64
}

// Left is what new placements may commit.
func (a Account) Left() int64 { return a.Budget + a.Granted - a.Spent - a.Committed }

// Account returns where a cap that is a budget stands at a Unix millisecond. The row may be nil.
func (c Cap) Account(row *Tenant, wall int64) Account {
	first, next := c.Period.Around(c.zone.DayOf(wall))
	balance := row.GetBalance()
	account := Account{Budget: c.Most, Committed: countOf(balance.GetCommitted(), c.Resource), Renews: next, RenewsTime: c.zone.StartOf(next)}
	// A clock that is set back renews nothing.
	if Day(balance.GetPeriod()) >= first {
		account.Spent, account.Granted = countOf(balance.GetSpent(), c.Resource), countOf(balance.GetGranted(), c.Resource)
	}
	return account
}

// LimitAdvice says how a job could take less of a budget.
func (l Load) LimitAdvice() string {
	if l.TimeLimitMs == Never {
		return "with no time limit it counts for a whole period, so give it one"
	}
	return "a shorter time limit would need less"
}

// budgeted is false for nil.
func (b *Balance) budgeted() bool { return len(b.GetSpent())+len(b.GetGranted()) > 0 }

func (tx *transaction) wallMs() int64 { return time.Duration(tx.wall).Milliseconds() }

// openPeriod gives a row that is being edited a balance of its own for the current period, whose days it returns.
func (tx *transaction) openPeriod(config *QueueConfig, row *Tenant, budget *Budget) (first, next Day) {
	row.Balance = copyOf(row.Balance)
	first, next = budget.Period.Around(max(config.TimeZone.DayOf(tx.wallMs()), Day(row.Balance.Period)))
	if Day(row.Balance.Period) != first {
		row.Balance.Period, row.Balance.Spent, row.Balance.Granted = int32(first), nil, nil
	}
	return first, next
}

func (b *Balance) spend(day *Consumption) {
	b.Spent = plus(plus(b.Spent, resource.Cores, day.MillicoreMs), resource.GPU, day.GpuMs)
}

// spend charges a tree's budget, if it has one, for an allocation that has ended.
func (tx *transaction) spend(config *QueueConfig, tree *Tenant, allocation *Allocation) {
	budget := config.Policy(tree.Name).GetBudget()
	if budget == nil {
		return
	}
	first, next := tx.openPeriod(config, tree, budget)
	for day := range allocation.consumption(config.TimeZone, allocation.HeldMs) {
		if day.within(first, next) {
			tree.Balance.spend(day)
		}
	}
}

// checkLongerLimits refuses new time limits for a job's live allocations if they would overspend a budget.
func (tx *transaction) checkLongerLimits(job *Job) error {
	changed, limits := tx.LimitChanges(job, job.Spec)
	if changed == nil {
		return nil
	}
	config := tx.Queue(job.Spec.Queue).Config
	for policy, at := range config.Lineage(changed[0].Tenant) {
		for c := range config.Caps(policy) {
			var more int64
			for i, allocation := range changed {
				load := allocation.Load()
				was := c.Need(load)
				load.TimeLimitMs = limits[i]
				more = min(more+c.Need(load)-was, mostNeed)
			}
			if left := c.Room(tx.TenantRow(config.Name, at), tx.wallMs()); more > max(0, left) {
				return Refuse(ErrConflict, message.LimitOverBudget, c.Amount(more), at.Name, c.Amount(max(0, left)))
			}
		}
	}
	return nil
}

// recommit follows a change to a live allocation's time limit.
func (tx *transaction) recommit(was, is *Allocation) {
	config := tx.Queue(is.Queue).Config
	for policy, at := range config.Lineage(is.Tenant) {
		if policy.GetBudget() != nil {
			before, after := tx.editTenant(config.Name, at)
			after.Balance = after.Balance.counting(config, policy, was, -1).counting(config, policy, is, +1)
			tx.putTenant(before, after)
		}
	}
}

// recountBudgets reads what has been spent from the ledger, and keeps the grants of periods that have not changed.
func (tx *transaction) recountBudgets(config *QueueConfig, old []*Tenant, above func(tenant string) []*Tenant) {
	today := config.TimeZone.DayOf(tx.wallMs())
	earliest := today + 1
	for _, policy := range append(slices.Clip(config.Tenants), config.TenantDefaults) {
		if budget := policy.GetBudget(); budget != nil {
			first, _ := budget.Period.Around(today)
			earliest = min(earliest, first)
		}
	}
	for _, row := range old {
		if budget := config.Policy(row.Name).GetBudget(); budget != nil && len(row.Balance.GetGranted()) > 0 {
			tree := above(row.Name)[0]
			if first, _ := tx.openPeriod(config, tree, budget); first == Day(row.Balance.Period) {
				tree.Balance.Granted = row.Balance.Granted
			}
		}
	}
	for entry := range tx.entered(earliest, today+1) {
		if entry.Queue != config.Name {
			continue
		}
		for _, tree := range above(entry.Tenant) {
			if budget := config.Policy(tree.Name).GetBudget(); budget != nil && entry.within(tx.openPeriod(config, tree, budget)) {
				tree.Balance.spend(entry.Consumption)
			}
		}
	}
}

func (c *Command_GrantBudget) apply(tx *transaction) (*Result, error) {
	request := c.GrantBudget
	queue, err := tx.FindQueue(request.Queue)
	if err != nil {
		return nil, err
	}
	config := queue.Config
	budget := config.Policy(request.Tenant).GetBudget()
	if budget == nil {
		return nil, Refuse(ErrNotFound, message.NoBudget, request.Tenant, "of its own", config.Name)
	}
	if config.listed(request.Tenant) == nil && tx.TenantRow(config.Name, config.LimitKey(request.Tenant)) == nil {
		return nil, Refuse(ErrNotFound, message.NoSuchTenant, config.Name, request.Tenant)
	}
	before, after := tx.editTenant(config.Name, config.LimitKey(request.Tenant))
	tx.openPeriod(config, after, budget)
	for _, amount := range request.Amounts {
		if _, stated := amountOf(budget.Amounts, amount.Name); !stated {
			return nil, Refuse(ErrNotFound, message.NoBudget, request.Tenant, "for "+amount.Name, config.Name)
		}
		after.Balance.Granted = plus(after.Balance.Granted, amount.Name, amount.Count)
		if sum := countOf(after.Balance.Granted, amount.Name); sum < 0 || sum > BudgetUnits(amount.Name, MaxBudgetHours) {
			return nil, Refuse(ErrInvalid, message.BadGrant, request.Tenant, Cap{Kind: CapBudget, Resource: amount.Name}.Amount(sum), budget.Period.Word(), MaxBudgetHours)
		}
	}
	tx.putTenant(before, after)
	return &Result{}, nil
}

// QuotaUnit returns how many of a quota's units people count as one: a core, a MB or a device.
func QuotaUnit(name string) float64 {
	if name == resource.Cores {
		return Millicores
	}
	return 1
}

// BudgetUnits converts core-hours or GPU-hours, of at most MaxBudgetHours either way, to the nearest millisecond.
func BudgetUnits(name string, hours float64) int64 {
	ms := int64(float64(hours * 2 * HourMs)) // Halves, to round without package math.
	return (ms - ms/2) * int64(QuotaUnit(name))
}

// BudgetHours is the inverse of BudgetUnits.
func BudgetHours(name string, units int64) float64 { return float64(units) / QuotaUnit(name) / HourMs }
