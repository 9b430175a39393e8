package broker

import (
	"slices"

	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
)

// Answer is a weight's word on one job or tenant.
type Answer struct {
	// Curve must be valid and within 0 to 1. Nil says that the plugin failed: a known
	// curve then stays in force, and otherwise the least favourable factor stands in.
	Curve curve.Curve
	// Reason is shown beside the factor.
	Reason string
	// AskAgainMs is how long after the request to ask again, or 0 for never.
	AskAgainMs int64
	// Postponed says that the curve is still to come: the question returns from Broker.Postponed.
	Postponed bool
}

func (a Answer) renewAt(askedAt int64) int64 {
	if a.AskAgainMs <= 0 {
		return state.Never
	}
	return askedAt + min(a.AskAgainMs, horizon*1000)
}

// Answer takes in the answers to a question, one for each job or tenant. If
// there are too few, the rest count as failed.
func (b *Broker) Answer(q Question, answers []Answer) {
	if q.urgent {
		b.unanswered--
	}
	if r := q.awaitedBy; r != nil {
		r.out, r.answered = false, true
	}
	at := b.formula.find(q.Weight)
	if at < 0 || b.formula[at].revision != q.revision {
		return
	}
	postponed := b.formula[at].postponed
	answerTo := func(i int) Answer {
		if i < len(answers) {
			return answers[i]
		}
		return Answer{}
	}
	for i, ticket := range q.tickets {
		if ticket.void() {
			continue
		}
		b.answerJob(ticket.entry, at, answerTo(i), q.At)
		if answerTo(i).Postponed {
			b.postpone(postponed, ticket)
		}
	}
	for i, name := range q.Tenants {
		if t := b.tenantsByName[name]; t != nil {
			b.answerTenant(t, at, answerTo(i), q.At)
			if answerTo(i).Postponed {
				postponed.tenants = append(postponed.tenants, name)
			}
		}
	}
}

func (b *Broker) answerJob(e *entry, weight int, answer Answer, askedAt int64) {
	c := b.cardOf(e)
	answers := append(make([]jobAnswer, 0, 16), c.answers.all()...)
	for len(answers) < len(b.formula) {
		answers = append(answers, noAnswer)
	}
	kept := &answers[weight]
	knots, reason := kept.knots, kept.reason
	if len(answer.Curve) > 0 {
		knots, kept.begins = appendKnots(make([]knot, 0, 8), answer.Curve, askedAt-c.origin)
		reason = answer.Reason
	} else if knots == nil {
		reason = answer.Reason
	}
	kept.pattern = b.patterns.intern(knots, reason, answer.renewAt(askedAt))
	e.renewing &^= 1 << weight
	// Most renewals say the same again.
	if !e.unscored.has(weight) && kept.renewAt == state.Never && slices.Equal(answers, c.answers.all()) {
		return
	}
	b.ledger.edit(e.slot).answers = b.answerSets.intern(answers)
	e.unscored &^= 1 << weight
	// Until its last answer is in, filing it would only list it to be asked again.
	if e.unscored&b.jobWeights == 0 {
		b.file(e)
	}
}

func (b *Broker) answerTenant(t *tenant, weight int, answer Answer, askedAt int64) {
	t.answers = slices.Clone(t.answers)
	kept := &t.answers[weight]
	if len(answer.Curve) > 0 {
		kept.curve, kept.reason = answer.Curve, answer.Reason
	} else if kept.curve == nil {
		kept.reason = answer.Reason
	}
	b.reshape(t, b.formula[weight].scope == PerRunTime)
	kept.renewAt = answer.renewAt(askedAt)
	b.tenantsDueAt = min(b.tenantsDueAt, kept.renewAt)
}
