package scheduler

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// departs reports whether a holding is sure to be gone within the grace: it is being stopped, or its time limit is near.
func (t *timeline) departs(h *holding) bool {
	return h.row.Nomination == nil && (h.row.StopReason != "" || h.guess == nil && h.endsAt <= t.now+t.grace)
}

// departing yields a node's holdings that depart.
func (t *timeline) departing(n *node) iter.Seq[*holding] {
	return func(yield func(*holding) bool) {
		for _, h := range n.holdings {
			if h.endsAt > t.now+t.longestGrace || t.departs(h) && !yield(h) {
				return
			}
		}
	}
}

// maxAwaited bounds how many a nomination names.
const maxAwaited = 16

// nominate says what an allocation on a node waits for, the latest evictions first.
func (t *timeline) nominate(n *node, pooled bool) *state.Nomination {
	leaving := slices.Collect(t.departing(n))
	if pooled {
		leaving = slices.AppendSeq(leaving, t.departing(t.pool))
	}
	slices.SortStableFunc(leaving, func(a, b *holding) int { return cmp.Compare(a.endsAt, b.endsAt) })
	nomination := &state.Nomination{DueAt: t.now}
	for _, h := range slices.Backward(leaving[max(0, len(leaving)-maxAwaited):]) {
		if nomination.DueAt = max(nomination.DueAt, h.endsAt); !slices.Contains(nomination.Leaving, h.row.Id) {
			nomination.Leaving = append(nomination.Leaving, h.row.Id)
		}
	}
	return nomination
}

// clearance goes through the nominees in the order of their placement.
type clearance struct {
	*timeline
	// promised is what the nominees not yet cleared hold of each node. On those in blocked, one of them waits.
	promised map[*node]resource.Vector
	blocked  map[*node]bool
}

// reviewNominees returns those whose room has come free, and those whose room no longer can.
func (t *timeline) reviewNominees() (cleared, withdrawn []string) {
	if len(t.nominees) == 0 {
		return nil, nil
	}
	c := clearance{t, map[*node]resource.Vector{}, map[*node]bool{}}
	nominees := slices.SortedFunc(maps.Keys(t.nominees), func(a, b *holding) int { return cmp.Compare(a.row.Sequence, b.row.Sequence) })
	addNeeds(c.promised, nominees)
	for len(nominees) > 0 {
		unit := nominees[:len(nominees[0].unit())] // A gang is placed in one piece.
		nominees = nominees[len(unit):]
		needs := addNeeds(map[*node]resource.Vector{}, unit)
		ready, lost := c.judge(unit, needs)
		for n, need := range needs {
			if ready {
				c.promised[n] = c.promised[n].Minus(need)
			}
			c.blocked[n] = c.blocked[n] || !ready
		}
		for _, h := range unit {
			if ready {
				cleared = append(cleared, h.row.Id)
			} else if lost {
				withdrawn = append(withdrawn, h.row.Id)
			}
		}
	}
	return cleared, withdrawn
}

func addNeeds(needs map[*node]resource.Vector, holdings []*holding) map[*node]resource.Vector {
	for _, h := range holdings {
		for ; h != nil; h = h.pooled {
			needs[h.node] = needs[h.node].Plus(h.size)
		}
	}
	return needs
}

func (c clearance) judge(unit []*holding, needs map[*node]resource.Vector) (ready, lost bool) {
	ready = !slices.ContainsFunc(unit, (*holding).devicesInUse)
	for n, need := range needs {
		if n != c.pool && (n.slot < 0 || n.closedDuring(c.now, c.now+1)) {
			return false, true
		}
		room := n.free.Plus(c.promised[n])
		ready = ready && !c.blocked[n] && room.Holds(need)
		for h := range c.departing(n) {
			room = room.Plus(h.size)
		}
		lost = lost || !room.Holds(need)
	}
	return ready, lost
}

// devicesInUse reports whether a task that has yet to leave still has one of a nominee's devices.
func (h *holding) devicesInUse() bool {
	return slices.ContainsFunc(h.node.deviceHolders, func(other *holding) bool {
		return other.row.Nomination == nil && slices.ContainsFunc(other.ids, func(id string) bool { return slices.Contains(h.ids, id) })
	})
}
