package scheduler

import (
	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// On an engine that others use too, a head may fit the nodes and yet not what those others leave. Keeping room for it
// gains nothing, since what usher lets go they may take. So after a start_timeout, all such jobs are set aside until that changes.

// recheckPaceMs is how often they are looked at again while the engine's room keeps changing.
const recheckPaceMs = 1000

type headroom struct {
	// giveUpAt is when the head will have lacked it for too long, or state.Never.
	giveUpAt int64
	// scarce says that jobs are set aside, and found that the last check came across one.
	scarce, found bool
	// recheckAt is state.Never unless the room has changed since checkedAt.
	recheckAt, checkedAt int64
}

// leftByOthers is whenOurs, but the queues that share the server's machine take turns instead.
func (t *timeline) leftByOthers(n *node) resource.Vector {
	if n.retired(t.now) {
		return resource.Nothing
	} else if !n.Machine.IsZero() {
		return n.Total
	}
	return n.Available
}

// giveUpOn reports whether a head that does not fit has just been set aside.
func (s *Scheduler) giveUpOn(head broker.Candidate) bool {
	t, h := s.timeline, &s.timeline.headroom
	if len(t.index.nodes) == 0 || t.fitAmong(t.index.nodes, head.Shape.Footprint.Parts, t.leftByOthers) != nil {
		h.giveUpAt = state.Never
		return false
	}
	if h.giveUpAt = min(h.giveUpAt, t.now+s.queue.Config.StartTimeoutMs); t.now < h.giveUpAt && !h.scarce {
		return false
	}
	h.scarce, h.giveUpAt = true, state.Never
	s.recheckFeasibility()
	return true
}

func (h *headroom) changed() {
	if h.scarce {
		h.recheckAt = h.checkedAt + recheckPaceMs
	}
}

func (s *Scheduler) recheckFeasibility() {
	h := &s.timeline.headroom
	s.timeline.now = s.broker.Now()
	h.found, h.checkedAt, h.recheckAt = false, s.broker.Now(), state.Never
	s.broker.RecheckFeasibility()
	h.scarce = h.found
}
