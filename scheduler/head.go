package scheduler

import (
	"fmt"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// blockedHead is the head, as a snapshot describes it.
type blockedHead struct {
	place broker.Place
	route state.Choice_Route
	// reason says what it lacks, and when it will have that.
	cause        broker.Cause
	reason       string
	reservations []Reservation
	// startsAt is set if it will preempt.
	startsAt int64
}

var whyNext = map[state.Choice_Route]string{
	state.Choice_HEAD: "next; ", state.Choice_OVERDUE: "overdue, so next; ",
	state.Choice_GUARANTEE: "within a guarantee, so next; ", state.Choice_EXPEDITED: "expedited, so next; ",
}

func (h *blockedHead) urgent() bool {
	return h.route == state.Choice_GUARANTEE || h.route == state.Choice_EXPEDITED
}

func (s *Scheduler) describeHead(head decision) *blockedHead {
	t, d := s.timeline, s.demandOf(head.Candidate)
	described := &blockedHead{route: head.route, cause: Room, reason: "about to start"}
	if t.fits(d) {
		return described
	}
	drained := t.keptOutByDrain(d)
	s.seekVictims(&head)
	defer t.cancelReservations()
	reserved, _ := s.reserveFor(head)
	needs := map[*Node]resource.Vector{}
	for _, share := range reserved.shares {
		needs[share.Node] = share.size
	}
	described.reservations = []Reservation{{head.Job(), needs, reserved.pooled, reserved.at}}
	if reserved.guessed {
		described.reservations[0].StartsAt = state.Never
	}
	switch p := head.preemption; {
	case p != nil && !p.needless:
		described.cause, described.reason, described.startsAt = Preemption, describePreemption(p, t.now), max(t.now, p.readyAt)+t.grace
	case drained != "":
		described.cause, described.reason = Drain, drained
	case reserved.seats == nil:
		described.cause, described.reason = Drain, "it could not end before the nodes that it needs are drained"
	default:
		described.reason = t.describeLack(reserved) + describeAvoided(t.avoided(head.Serial, head.Shape.Footprint.Parts), t.now)
	}
	return described
}

func (t *timeline) describeLack(reserved *reservation) string {
	var lack resource.Vector
	for _, share := range reserved.shares {
		lack = lack.Plus(share.free.Lacks(share.size).Min(share.size))
	}
	text := fmt.Sprintf("waits for %v to come free", lack.Plus(t.pool.free.Lacks(reserved.pooled)))
	switch {
	case lack.IsZero():
	case len(reserved.shares) > 1:
		text += fmt.Sprintf(" on %d nodes", len(reserved.shares))
	case len(t.index.nodes) > 1:
		text += " on node " + reserved.seats[0].Name
	}
	if reserved.guessed {
		return text + ", likely within " + broker.Bound(reserved.at-t.now).String()
	} else if reserved.at != state.Never {
		return text + ", within " + broker.Bound(reserved.at-t.now).String()
	}
	return text
}

func describePreemption(p *preemption, now int64) string {
	if len(p.victims) == 0 {
		return "waits for tasks that have been preempted to leave"
	}
	whom := fmt.Sprintf("job %q", p.victims[0].members[0].row.JobId)
	if len(p.victims) > 1 {
		whom += fmt.Sprintf(" and %d more", len(p.victims)-1)
	}
	if p.readyAt <= now {
		return "about to preempt " + whom
	}
	return fmt.Sprintf("may preempt %s in %v, when their min_runtime is over", whom, broker.Bound(p.readyAt-now))
}

// keptOutByDrain says which drain is in the way of a demand that would otherwise fit now, or returns "".
func (t *timeline) keptOutByDrain(d demand) string {
	if len(t.drains.all) == 0 || t.fits(d) || !t.poolHolds(d, t.pool.free, t.now) {
		return ""
	}
	for _, s := range t.fitAmong(t.index.nodes, d.parts, whenNow) {
		drain := s.inTheWay(t.now, after(t.now, d.limit))
		if drain == nil {
			continue
		}
		what := "the queue"
		if drain.Node != "" {
			what = "node " + s.Name
		}
		switch text := what + " is " + describeDrain(drain, t.now); {
		case drain.InForce(t.now):
			return text
		case d.limit == state.Never:
			return text + ", and with no time limit it might not end before that"
		default:
			return fmt.Sprintf("%s, and its time limit of %v would not end before that", text, broker.Bound(d.limit))
		}
	}
	return ""
}

// describeDrain follows the word "is".
func describeDrain(d *state.Drain, now int64) string {
	text := "drained"
	if d.FromAt > now {
		text = fmt.Sprintf("to be drained in %v", broker.Bound(d.FromAt-now))
	} else if d.UntilAt != 0 {
		text += fmt.Sprintf(" for another %v", broker.Bound(d.UntilAt-now))
	}
	if d.Reason != "" {
		text += " (" + d.Reason + ")"
	}
	return text
}
