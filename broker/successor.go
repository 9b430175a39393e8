package broker

import (
	"slices"

	"github.com/usher/usher/state"
)

// Reorders reports whether going from one config to another takes a pass over every job, to score or file it anew.
// For a long queue, it is better to build a second broker meanwhile.
func Reorders(before, after *state.QueueConfig) bool {
	sameWeight := func(a, b *state.Weight) bool { return samePlugin(a, b) && a.Weight == b.Weight }
	return !slices.EqualFunc(before.Weights, after.Weights, sameWeight) || !before.SameTenancy(after) || !samePriorities(before, after) ||
		before.DefaultTimeLimitMs != after.DefaultTimeLimitMs || before.MaxTimeLimitMs != after.MaxTimeLimitMs ||
		before.FixedRunTimes != after.FixedRunTimes || (before.Preemption == nil) != (after.Preemption == nil)
}

// samePlugin reports whether the answers of one weight hold for another.
func samePlugin(a, b *state.Weight) bool {
	return a.Name == b.Name && a.Plugin.GetName() == b.Plugin.GetName() && a.Plugin.GetBody() == b.Plugin.GetBody()
}

// samePriorities reports whether both configs bound every tenant's priorities alike.
func samePriorities(a, b *state.QueueConfig) bool {
	differs := func(tenant *state.TenantPolicy) bool {
		job := &state.Job{FixedTenant: tenant.Name, Priority: 1<<31 - 1}
		return a.BasePriority(job) != b.BasePriority(job)
	}
	return a.MaxPriority == b.MaxPriority && a.TenantDefaults.GetMaxPriority() == b.TenantDefaults.GetMaxPriority() &&
		!slices.ContainsFunc(a.Tenants, differs) && !slices.ContainsFunc(b.Tenants, differs)
}

// SetFeasibility replaces the check, which RecheckFeasibility then applies.
func (b *Broker) SetFeasibility(feasibility FeasibilityCheck) { b.feasibility = feasibility }

// Inherit takes over, from a snapshot of a broker with another config, the known curves of the weights that both
// have, wherever it lacks one. So a plugin that is down or behind costs no job its place.
func (b *Broker) Inherit(old *Snapshot) {
	from := b.formula.placesIn(old.formula)
	for i, w := range b.formula {
		if from[i] < 0 {
			continue
		}
		// A plugin that has yet to start has not said what it is asked about.
		if scope := old.formula[from[i]].scope; w.scope == PerJob {
			b.SetScope(w.Name, scope)
		} else if w.scope != scope {
			from[i] = -1
		}
	}
	for c := range cardsOf(old.pages) {
		if e := b.entries[c.serial]; e != nil && c.answers != nil {
			b.inheritAnswers(e, c, from)
		}
	}
	for _, l := range old.levels {
		if t := b.tenantsByName[l.key.Name]; t != nil && l.answers != nil {
			b.inheritTenantAnswers(t, l.answers, from)
		}
	}
}

func (b *Broker) inheritAnswers(e *entry, old *card, from []int) {
	c := b.cardOf(e)
	if c.answers == nil || c.version != old.version || c.origin != old.origin || c.readyAt != old.readyAt {
		return
	}
	for i, at := range from {
		if own := b.cardOf(e).answers.byWeight[i]; at >= 0 && own.knots == nil && old.answers.byWeight[at].knots != nil {
			known, answers := old.answers.byWeight[at], slices.Clone(b.cardOf(e).answers.byWeight)
			answers[i] = jobAnswer{b.patterns.intern(known.knots, known.reason, own.renewAt), known.begins}
			b.ledger.edit(e.slot).answers = b.answerSets.intern(answers)
			b.file(e)
		}
	}
}

func (b *Broker) inheritTenantAnswers(t *tenant, old []tenantAnswer, from []int) {
	for i, at := range from {
		if at >= 0 && t.answers[i].curve == nil && old[at].curve != nil {
			t.answers = slices.Clone(t.answers)
			t.answers[i].curve, t.answers[i].reason = old[at].curve, old[at].reason
			b.reshape(t, true)
		}
	}
}
