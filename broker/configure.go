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

// Configure takes in a new config. A weight whose plugin and settings are
// unchanged keeps its curves in force while it is asked again.
func (b *Broker) Configure(config *state.QueueConfig) {
	next := make(formula, len(config.Weights))
	from := make([]int, len(next))
	for i, w := range config.Weights {
		from[i] = slices.IndexFunc(b.formula, func(old weight) bool {
			return old.Name == w.Name && old.Plugin.GetName() == w.Plugin.GetName() && old.Plugin.GetBody() == w.Plugin.GetBody()
		})
		if from[i] >= 0 {
			next[i] = b.formula[from[i]]
		} else {
			b.revisions++
			next[i].revision, next[i].postponed = b.revisions, new(postponed)
		}
		next[i].Weight = w
	}
	b.config = config
	b.replant()
	var kept weightSet
	for i := range next {
		if from[i] >= 0 {
			kept |= 1 << i
		}
	}
	b.reformulate(next, from, b.refresh)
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
	next[at].scope, next[at].revision, next[at].postponed = scope, b.revisions, new(postponed)
	from := next.places()
	from[at] = -1
	b.reformulate(next, from, b.file)
}

func (f formula) find(name string) int {
	return slices.IndexFunc(f, func(w weight) bool { return w.Name == name })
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
	b.reasking.all, b.reasking.priced = b.reasking.all.rearranged(from, false), b.reasking.priced.rearranged(from, false)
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
