package scheduler

import (
	"slices"

	"github.com/usher/usher/state"
)

// drains is a queue's, as windows on the timeline: nothing starts on a node unless its time limit ends before the next.
type drains struct {
	all []*state.Drain
	// byNode has those of the whole queue under "".
	byNode map[string][]*state.Drain
	// changeAt is when the next begins, ends or reaches its deadline.
	changeAt int64
	// evicting says that one is in force and past its deadline.
	evicting bool
}

// setDrains takes in a queue's drains, as they stand at the timeline's time.
func (t *timeline) setDrains(queue *state.Queue) {
	d := drains{all: queue.LiveDrains(t.now), byNode: map[string][]*state.Drain{}, changeAt: state.Never}
	for _, drain := range d.all {
		d.byNode[drain.Node] = append(d.byNode[drain.Node], drain)
		d.evicting = d.evicting || pastDeadline(drain, t.now)
		for _, at := range []int64{drain.FromAt, drain.DeadlineAt, drain.Until()} {
			if at > t.now {
				d.changeAt = min(d.changeAt, at)
			}
		}
	}
	t.drains = d
	for _, n := range t.nodes {
		t.drains.mark(n)
	}
}

func pastDeadline(d *state.Drain, now int64) bool {
	return d.InForce(now) && d.DeadlineAt != 0 && d.DeadlineAt <= now
}

func (d *drains) mark(n *node) {
	if n.windows = nil; len(d.all) > 0 {
		n.windows = slices.Concat(d.byNode[""], d.byNode[n.ID], d.byNode[n.Name])
	}
}

// ofQueue returns a drain of the whole queue that is in force, or nil.
func (d *drains) ofQueue(now int64) *state.Drain {
	if at := slices.IndexFunc(d.byNode[""], func(drain *state.Drain) bool { return drain.InForce(now) }); at >= 0 {
		return d.byNode[""][at]
	}
	return nil
}

// inTheWay returns a drain that overlaps a span of time, or nil.
func (n *node) inTheWay(from, until int64) *state.Drain {
	for _, w := range n.windows {
		if w.FromAt < until && from < w.Until() {
			return w
		}
	}
	return nil
}

func (n *node) closedDuring(from, until int64) bool { return n.inTheWay(from, until) != nil }

// nextOpening returns the first time, from one on, at which no drain is in the way of a time limit, or state.Never.
func (n *node) nextOpening(at, limit int64) int64 {
	for w := n.inTheWay(at, after(at, limit)); w != nil; w = n.inTheWay(at, after(at, limit)) {
		at = w.Until()
	}
	return at
}

// retired reports whether a node is drained by name, with no end.
func (n *node) retired(now int64) bool {
	return slices.ContainsFunc(n.windows, func(w *state.Drain) bool { return w.Node != "" && w.UntilAt == 0 && w.InForce(now) })
}

// turningPoints returns, in order, the times at which a drain comes into the way of a time limit or goes out of it.
func (d *drains) turningPoints(limit int64) (points []int64) {
	for _, drain := range d.all {
		points = append(points, drain.FromAt-min(limit, drain.FromAt)+1, drain.Until())
	}
	slices.Sort(points)
	return slices.Compact(points)
}

// nextEnd returns when the next drain ends, or state.Never.
func (d *drains) nextEnd(now int64) int64 {
	next := int64(state.Never)
	for _, drain := range d.all {
		if drain.Until() > now {
			next = min(next, drain.Until())
		}
	}
	return next
}

// maxDrained bounds the evictions of one plan, which keeps its log entry small. A gang may go over it.
const maxDrained = 1024

// evictDrained returns what still runs on nodes whose drains have reached their deadlines. That spares nothing.
func (s *Scheduler) evictDrained() (victims []*state.Plan_Victim) {
	t := s.timeline
	if !t.drains.evicting {
		return nil
	}
	for _, n := range t.index.nodes {
		if !slices.ContainsFunc(n.windows, func(w *state.Drain) bool { return pastDeadline(w, t.now) }) {
			continue
		}
		for _, h := range n.tasks {
			if h.settled() && len(victims) < maxDrained {
				victims = s.assumeEvictions(victims, h.unit(), &state.Eviction{Rule: state.Eviction_DRAIN})
			}
		}
	}
	return victims
}
