package broker

import (
	"cmp"
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Question asks one weight for the curves of some jobs, or else of some
// tenants. It may be read on any goroutine, and must be answered exactly once.
type Question struct {
	Config *state.QueueConfig
	// Prices is what a waiting job's size is reckoned by.
	Prices resource.Vector
	Weight string
	// At is the instant of the request, from which the X of a job's curve counts.
	At      int64
	Jobs    []state.JobID
	Tenants []string
	// BudgetsLeft has, for each of the Tenants, the hours of each resource that it may still commit; nil for one with no budget above it.
	BudgetsLeft []map[string]float64

	rows     Jobs
	urgent   bool
	revision int
	tickets  []ticket
	// awaitedBy is the pass that goes on once this is answered, or nil.
	awaitedBy *reasking
}

// Len returns how many answers the question calls for.
func (q Question) Len() int { return len(q.Jobs) + len(q.Tenants) }

// Job looks up the row of one of the Jobs.
func (q Question) Job(job int) *state.Job { return q.rows.Job(q.Jobs[job].Namespace, q.Jobs[job].ID) }

// Expected returns the expected run time of one of the Jobs, in milliseconds, or state.Never.
func (q Question) Expected(job int) int64 { return q.tickets[job].expected }

// ticket lets an answer find its entry, unless the job has changed since.
type ticket struct {
	expected int64
	entry    *entry
	revision uint32
}

func (t ticket) void() bool { return t.entry.removed || t.entry.revision != t.revision }

// inquiry tracks what the weights have yet to be asked.
type inquiry struct {
	jobWeights      weightSet
	unscored, due   []*entry
	tenantsUnscored bool
	tenantsDueAt    int64
	// unanswered counts the urgent questions that are out.
	unanswered int
	revisions  int
	prices     resource.Vector
}

// Scored reports whether every job has its curves, so that a decision may be taken.
func (b *Broker) Scored() bool {
	return len(b.unscored) == 0 && !b.tenantsUnscored && b.unanswered == 0
}

// Unscored returns the questions that must be answered before the next decision.
func (b *Broker) Unscored() []Question {
	entries := b.unscored
	b.unscored = nil
	questions := b.askJobs(entries, func(e *entry) weightSet { return e.unscored })
	for _, e := range entries {
		e.listed = false
	}
	if b.tenantsUnscored {
		b.tenantsUnscored = false
		questions = append(questions, b.askTenants(func(t *tenant) *weightSet { return &t.unscored })...)
	}
	for i := range questions {
		questions[i].urgent = true
	}
	b.unanswered += len(questions)
	return questions
}

// Stale returns the questions that renew known curves. Decisions need not wait for them.
// For a long queue it takes many calls to return them all.
func (b *Broker) Stale() []Question {
	b.follow()
	b.retellBudgets()
	stepped := b.reaskStep()
	entries := b.due
	if b.due = nil; len(entries) > staleStep {
		entries, b.due = entries[:staleStep], entries[staleStep:]
	}
	questions := b.askJobs(entries, func(e *entry) weightSet { return e.due })
	b.awaitAnswers(stepped, questions)
	for _, e := range entries {
		e.due, e.renewing = 0, e.renewing|e.due
	}
	if b.tenantsDueAt > b.now {
		return questions
	}
	b.tenantsDueAt = state.Never
	for _, t := range b.tenants {
		for i := range t.answers {
			if renewAt := t.answers[i].renewAt; renewAt > b.now {
				b.tenantsDueAt = min(b.tenantsDueAt, renewAt)
			} else {
				t.due |= 1 << i
				t.answers = slices.Clone(t.answers)
				t.answers[i].renewAt = state.Never
			}
		}
	}
	return append(questions, b.askTenants(func(t *tenant) *weightSet { return &t.due })...)
}

func (b *Broker) markDue(e *entry, weights weightSet) {
	if e.due == 0 && weights != 0 {
		b.due = append(b.due, e)
	}
	e.due |= weights
}

func (b *Broker) question(w weight) Question {
	return Question{Config: b.config, Prices: b.prices, Weight: w.Name, At: b.now, rows: b.jobs, revision: w.revision}
}

func (b *Broker) include(q *Question, e *entry) {
	c := b.cardOf(e)
	q.Jobs, q.tickets = append(q.Jobs, state.JobID{Namespace: c.namespace, ID: c.id}), append(q.tickets, ticket{b.expected(c.kind), e, e.revision})
}

func (b *Broker) askJobs(entries []*entry, wanted func(*entry) weightSet) (questions []Question) {
	// In the order of submission, so that a plugin sees the same requests on every run.
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.sequence, b.sequence) })
	for i, w := range b.formula {
		q := b.question(w)
		for _, e := range entries {
			if w.scope == PerJob && !e.removed && wanted(e).has(i) {
				if q.Jobs == nil {
					q.Jobs, q.tickets = make([]state.JobID, 0, len(entries)), make([]ticket, 0, len(entries))
				}
				b.include(&q, e)
			}
		}
		if len(q.Jobs) > 0 {
			questions = append(questions, q)
		}
	}
	return questions
}

func (b *Broker) askTenants(wanted func(*tenant) *weightSet) (questions []Question) {
	for i, w := range b.formula {
		q := b.question(w)
		for _, t := range b.tenants {
			if set := wanted(t); w.scope != PerJob && set.has(i) {
				q.Tenants, q.BudgetsLeft = append(q.Tenants, t.name), append(q.BudgetsLeft, b.budgetLeft(t.name))
				*set &^= 1 << i
			}
		}
		if len(q.Tenants) > 0 {
			questions = append(questions, q)
		}
	}
	return questions
}
