package broker

import (
	"slices"

	"github.com/usher/usher/state"
)

// Scope is what a weight is asked about.
type Scope int

// A job's curve runs over time, and a tenant's over its share of all usage. For
// PerRunTime each tenant is asked for too, and the curve runs over a job's expected seconds.
const (
	PerJob Scope = iota
	PerTenant
	PerRunTime
)

// Configure takes in a new config. A weight whose plugin and settings are unchanged keeps
// its curves in force while it is asked again. It visits every job only if the config Reorders them.
func (b *Broker) Configure(config *state.QueueConfig) {
	before := b.config
	if b.config = config; before.EqualVT(config) {
		return
	}
	next := make(formula, len(config.Weights))
	for i, w := range config.Weights {
		next[i].Weight = w
	}
	from := next.placesIn(b.formula)
	var kept weightSet
	for i, w := range config.Weights {
		if from[i] >= 0 {
			next[i], kept = b.formula[from[i]], kept|1<<i
			next[i].Weight = w
		} else {
			b.revisions++
			next[i].revision, next[i].postponed, next[i].reasking = b.revisions, new(postponed), new(reasking)
		}
	}
	b.replant()
	if before == nil || Reorders(before, config) {
		b.reformulate(next, from, b.refresh)
	}
	b.reaskJobs(kept&b.jobWeights, 0)
	b.reaskTenants(kept &^ b.jobWeights)
}

// SetScope says what a weight is to be asked about, once its plugin has told.
func (b *Broker) SetScope(name string, scope Scope) {
	at := b.formula.find(name)
	if at < 0 || b.formula[at].scope == scope {
		return
	}
	next := slices.Clone(b.formula)
	b.revisions++
	next[at].scope, next[at].revision, next[at].postponed, next[at].reasking = scope, b.revisions, new(postponed), new(reasking)
	from := next.places()
	from[at] = -1
	b.reformulate(next, from, b.file)
}

func (f formula) find(name string) int {
	return slices.IndexFunc(f, func(w weight) bool { return w.Name == name })
}

// placesIn returns, for each weight, the place in another formula of one with the same plugin, or -1.
func (f formula) placesIn(other formula) []int {
	places := make([]int, len(f))
	for i := range f {
		places[i] = slices.IndexFunc(other, func(w weight) bool { return samePlugin(w.Weight, f[i].Weight) })
	}
	return places
}

func (f formula) places() []int {
	places := make([]int, len(f))
	for i := range places {
		places[i] = i
	}
	return places
}

// reformulate moves every answer to its weight's new place. from gives each
// weight's old place, or -1 if its answers are void.
func (b *Broker) reformulate(next formula, from []int, refile func(*entry)) {
	moved := !slices.Equal(from, b.formula.places())
	b.formula, b.jobWeights = next, 0
	for i, w := range next {
		if w.scope == PerJob {
			b.jobWeights |= 1 << i
		}
	}
	b.rising = false
	for _, t := range b.tenants {
		t.answers = rearranged(t.answers, from, tenantAnswer{renewAt: state.Never})
		t.unscored, t.due = t.unscored.rearranged(from, true), t.due.rearranged(from, false)
		b.reshape(t, true)
	}
	b.tenantsUnscored, b.tenantsDueAt = true, b.now
	for c := range cardsOf(b.ledger.pages) {
		e := b.entries[c.serial]
		e.unscored, e.due, e.renewing = e.unscored.rearranged(from, true), e.due.rearranged(from, false), e.renewing.rearranged(from, false)
		if moved && c.answers != nil {
			b.ledger.edit(e.slot).answers = b.answerSets.intern(rearranged(c.answers.byWeight, from, noAnswer))
		}
		refile(e)
	}
}

func rearranged[Answer any](answers []Answer, from []int, none Answer) []Answer {
	moved := make([]Answer, len(from))
	for i, old := range from {
		moved[i] = none
		if old >= 0 {
			moved[i] = answers[old]
		}
	}
	return moved
}

func (s weightSet) rearranged(from []int, fresh bool) (moved weightSet) {
	for i, old := range from {
		if old < 0 && fresh || old >= 0 && s.has(old) {
			moved |= 1 << i
		}
	}
	return moved
}
