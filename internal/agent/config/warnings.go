package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/state"
)

// Warnings returns what is valid in a queue but likely to disappoint, each with its remedy.
func Warnings(q *state.QueueConfig) []string {
	var warnings []string
	warnf := func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("queue %q ", q.Name)+fmt.Sprintf(format, args...))
	}
	var usage float64
	reorders := false
	for _, weight := range q.Weights {
		plugin := weight.Plugin.GetName()
		if plugin == "usage" {
			usage += weight.Weight
		}
		reorders = reorders || weight.Weight < 0 || weight.Weight > 0 && plugin != "age"
	}
	top := topPriority(q)
	if q.OverdueAfterMs == 0 && (reorders || top > 1) {
		warnf(`can starve a job, since better-ranked ones may overtake it for ever: leave out overdue_after = "0s"`)
	}
	if q.Backfill != state.QueueConfig_OFF && q.FixedRunTimes && q.DefaultTimeLimitMs == 0 && q.MaxTimeLimitMs == 0 {
		warnf("backfills, but a job with no time limit can never be shown to end before a reservation: set default_time_limit")
	}
	const defaultPriority = 50
	if gain := top - min(top, defaultPriority); usage > 0 && float64(gain) > usage {
		warnf("permits priority %d, which is %d above a job's default and outweighs the usage weight of %s, so a busy tenant can stay ahead: lower max_priority or raise the weight",
			top, gain, formatNumber(usage))
	}
	if q.Preemption == nil && slices.ContainsFunc(append(slices.Clip(q.Tenants), q.TenantDefaults), func(p *state.TenantPolicy) bool { return p.GetGuarantee() != nil }) {
		warnf("has a guarantee, which takes nothing back unless the queue preempts: add preemption {}")
	}
	return warnings
}

// topPriority is the highest base priority that any tenant can get.
func topPriority(q *state.QueueConfig) int32 {
	top := cmp.Or(q.TenantDefaults.GetMaxPriority(), maxPriority)
	for _, tenant := range q.Tenants {
		top = max(top, cmp.Or(tenant.MaxPriority, maxPriority))
	}
	return min(top, cmp.Or(q.MaxPriority, maxPriority))
}
