package state

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/state/message"
	"github.com/usher/usher/state/resource"
)

// CapKind is the setting that a cap comes from.
type CapKind int

// The kinds of cap.
const (
	CapRunning CapKind = iota
	CapQuota
	// CapPinned holds what cannot be preempted within the guarantee.
	CapPinned
	CapBudget
	// CapGuarantee stops nothing: what is within it may preempt.
	CapGuarantee
)

// Cap is one bound on what a tenant and all below it may take. The broker, the
// estimates and the FSM all ask caps, so they cannot differ.
type Cap struct {
	Kind CapKind
	// Resource is empty for max_running.
	Resource string
	Most     int64
	// These two are a budget's.
	Period Budget_Period
	zone   *TimeZone
}

// Caps yields those of a policy, which may be nil.
func (c *QueueConfig) Caps(policy *TenantPolicy) iter.Seq[Cap] {
	return func(yield func(Cap) bool) {
		all := func(kind CapKind, amounts []*Amount) bool {
			return !slices.ContainsFunc(amounts, func(a *Amount) bool {
				return !yield(Cap{kind, a.Name, a.Count, policy.Budget.GetPeriod(), c.TimeZone})
			})
		}
		if most := policy.GetMaxRunning(); most > 0 && !yield(Cap{Kind: CapRunning, Most: int64(most)}) || !policy.hasBalance() {
			return
		}
		if all(CapQuota, policy.Quota) && all(CapBudget, policy.Budget.GetAmounts()) && c.Preemption != nil {
			_ = all(CapPinned, policy.Guarantee) && all(CapGuarantee, policy.Guarantee)
		}
	}
}

// mostNeed is above any budget, and leaves room to add two.
const mostNeed = 1 << 61

// Need returns how much of the cap a load takes. A budget reckons with its whole time limit, up to one period.
func (c Cap) Need(load Load) int64 {
	switch amount := load.Amount(c.Resource); {
	case c.Kind == CapRunning:
		return int64(load.Allocations)
	case c.Kind == CapPinned && !load.Pinned:
		return 0
	case c.Kind == CapBudget:
		high, low := bits.Mul64(uint64(amount), uint64(min(load.TimeLimitMs, c.Period.longestMs())))
		if high > 0 {
			return mostNeed
		}
		return int64(min(low, mostNeed))
	default:
		return amount
	}
}

// Room returns how much more a row, which may be nil, may take at a Unix millisecond. It is negative once a cap has been lowered past what runs.
func (c Cap) Room(row *Tenant, wall int64) int64 {
	balance := row.GetBalance()
	switch c.Kind {
	case CapRunning:
		return c.Most - int64(row.GetRunning())
	case CapPinned:
		return c.Most - countOf(balance.GetPinned(), c.Resource)
	case CapBudget:
		return c.Account(row, wall).Left()
	}
	return c.Most - countOf(balance.GetHeld(), c.Resource)
}

// Limit is Room once nothing runs and nothing has been spent.
func (c Cap) Limit(row *Tenant, wall int64) int64 {
	if c.Kind == CapBudget {
		return c.Most + c.Account(row, wall).Granted
	}
	return c.Most
}

// Amount writes so much of what the cap counts, for people.
func (c Cap) Amount(count int64) string {
	value, unit := float64(count), c.Resource
	switch {
	case c.Kind == CapRunning:
		unit = "allocations"
	case c.Resource == resource.Cores:
		value /= Millicores
	case c.Resource == resource.Memory:
		value, unit = value/1024, "GB of memory"
	}
	if c.Kind == CapBudget {
		value, unit = value/HourMs, strings.TrimSuffix(unit, "s")+"-hours"
	} else if value == 1 && c.Resource == resource.Cores {
		unit = "core"
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', 3, 64), "0"), ".") + " " + unit
}

func countOf(amounts []*Amount, name string) int64 {
	count, _ := amountOf(amounts, name)
	return count
}

// plus returns a copy of amounts with more of one.
func plus(amounts []*Amount, name string, more int64) []*Amount {
	if more == 0 {
		return amounts
	}
	sum := &Amount{Name: name, Count: countOf(amounts, name) + more}
	others := slices.DeleteFunc(slices.Clone(amounts), func(a *Amount) bool { return a.Name == name })
	if sum.Count == 0 {
		return others
	}
	return append(others, sum)
}

// counting returns the balance, which may be nil, with a live allocation added or, with -1, taken away.
func (b *Balance) counting(config *QueueConfig, policy *TenantPolicy, allocation *Allocation, sign int64) *Balance {
	if !policy.hasBalance() {
		return nil
	}
	after, load := copyOf(b), allocation.Load()
	for c := range config.Caps(policy) {
		switch _, hasQuota := amountOf(policy.Quota, c.Resource); {
		case c.Kind == CapQuota, c.Kind == CapGuarantee && !hasQuota:
			after.Held = plus(after.Held, c.Resource, sign*c.Need(load))
		case c.Kind == CapPinned:
			after.Pinned = plus(after.Pinned, c.Resource, sign*c.Need(load))
		case c.Kind == CapBudget:
			after.Committed = plus(after.Committed, c.Resource, sign*c.Need(load))
		}
	}
	return after
}

// withinCaps checks a placement at every level. A config may have changed since it was planned.
func (tx *transaction) withinCaps(config *QueueConfig, planned []*Allocation) bool {
	for policy, at := range config.Lineage(planned[0].Tenant) {
		for c := range config.Caps(policy) {
			var need int64
			for _, allocation := range planned {
				need = min(need+c.Need(allocation.Load()), mostNeed)
			}
			if c.Kind != CapGuarantee && need > 0 && need > c.Room(tx.TenantRow(config.Name, at), tx.wallMs()) {
				return false
			}
		}
	}
	return true
}

// excess is a group that needs more than a cap would allow even if nothing else ran.
type excess struct {
	Cap
	what, tenant string
	load         Load
}

// excesses yields those of a spec, given each cap's limit.
func (c *QueueConfig) excesses(tenant string, spec *Spec, pinned bool, coreMHz int64, limit func(Cap, TenantKey) int64) iter.Seq[excess] {
	return func(yield func(excess) bool) {
		for policy, at := range c.Lineage(tenant) {
			for bound := range c.Caps(policy) {
				for _, group := range spec.Groups {
					load := c.leastLoad(spec, group, coreMHz)
					if load.Pinned = pinned; (group.Count > 0 || spec.Gang) && bound.Need(load) > limit(bound, at) {
						what := fmt.Sprintf("group %q", group.Name)
						if spec.Gang {
							what = "the gang"
						}
						if !yield(excess{bound, what, at.Name, load}) {
							return
						}
					}
					if spec.Gang {
						break
					}
				}
			}
		}
	}
}

func (c *QueueConfig) checkQuotas(tenant string, spec *Spec, coreMHz int64) error {
	for over := range c.excesses(tenant, spec, false, coreMHz, func(bound Cap, _ TenantKey) int64 { return bound.Most }) {
		if over.Kind == CapQuota {
			return Refuse(ErrInvalid, message.OverQuota, over.what, over.Amount(over.Need(over.load)), over.tenant, over.Amount(over.Most), c.Name)
		}
	}
	return nil
}

// capWarnings tells of a job that will wait for an admin. It is not refused, since a grant or a guarantee may come.
func (tx *transaction) capWarnings(job *Job) []string {
	if !job.HasMore() {
		return nil
	}
	config := tx.Queue(job.Spec.Queue).Config
	tenant, pinned := config.TenantOf(job), config.Pins(job)
	if pinned && slices.ContainsFunc(job.Spec.Groups, func(g *Group) bool { return !config.Backs(tenant, config.leastLoad(job.Spec, g, 1)) }) {
		return []string{fmt.Sprintf(message.Unbacked, fmt.Sprintf("tenant %q has none of what it asks for", tenant))}
	}
	limit := func(c Cap, at TenantKey) int64 { return c.Limit(tx.TenantRow(config.Name, at), tx.wallMs()) }
	for over := range config.excesses(tenant, job.Spec, pinned, tx.limits.GetCoreMhz(), limit) {
		switch most := over.Amount(limit(over.Cap, config.LimitKey(over.tenant))); over.Kind {
		case CapBudget:
			return []string{fmt.Sprintf(message.OverBudget, over.what, over.Amount(over.Need(over.load)), over.tenant, most, over.Period.Word(), over.load.LimitAdvice())}
		case CapPinned:
			return []string{fmt.Sprintf(message.Unbacked, fmt.Sprintf("that of tenant %q is only %s", over.tenant, most))}
		}
	}
	return nil
}

// Backs reports whether a tenant, or one above it, has a guarantee of something that a load takes.
func (c *QueueConfig) Backs(tenant string, load Load) bool {
	for policy := range c.Lineage(tenant) {
		if slices.ContainsFunc(policy.GetGuarantee(), func(a *Amount) bool { return load.Amount(a.Name) > 0 }) {
			return true
		}
	}
	return false
}
