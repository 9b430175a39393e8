package scheduler

import (
	"fmt"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// check is the broker's feasibility check.
func (t *timeline) check(footprint *broker.Footprint) (resource.Vector, string) {
	return t.quotaSize(footprint.Parts), t.obstacle(footprint)
}

// quotaSize is the most that the parts hold against a quota, which is on the slowest cores.
func (t *timeline) quotaSize(parts []broker.Part) resource.Vector {
	sum := pooledBy(parts)
	for i := range parts {
		sum = sum.Plus(state.InCores(t.leastOf(&parts[i]), t.slowestCore).Times(int64(parts[i].Count)))
	}
	return sum
}

// obstacle says why an empty cluster could not hold a footprint. With no nodes at all, no job is singled out for them.
func (t *timeline) obstacle(footprint *broker.Footprint) string {
	for name, asked := range pooledBy(footprint.Parts).Named() {
		if total := t.pool.Total.Amount(name); total < asked {
			return fmt.Sprintf("it needs %d %s, and the queue has %d", asked, name, total)
		}
	}
	if len(t.index.nodes) == 0 {
		return ""
	} else if t.fitAmong(t.index.nodes, footprint.Parts, whenEmpty) != nil {
		return t.passingObstacle(footprint.Parts)
	}
	for _, part := range footprint.Parts {
		if why := t.whyNoNode(&part); why != "" && part.Count > 0 {
			return why
		}
	}
	return fmt.Sprintf("its gang of %d would not fit even if the nodes were empty", footprint.Members)
}

// passingObstacle is for parts that the nodes could hold.
func (t *timeline) passingObstacle(parts []broker.Part) string {
	undrained := func(n *node) resource.Vector {
		if n.retired(t.now) {
			return resource.Nothing
		}
		return n.Total
	}
	switch {
	case len(t.drains.all) > 0 && t.fitAmong(t.index.nodes, parts, undrained) == nil:
		return "the nodes that it needs are drained"
	case t.headroom.scarce && t.fitAmong(t.index.nodes, parts, t.leftByOthers) == nil:
		t.headroom.found = true
		return fmt.Sprintf("it needs %v, and the engine's other users would not leave that much even if all of this queue's jobs had ended", t.sumOf(parts))
	}
	return ""
}

func (t *timeline) whyNoNode(part *broker.Part) string {
	least := t.leastOf(part)
	var closest *node
	for _, n := range t.index.nodes {
		if t.matcher.offer(n, part) == nil {
			continue
		}
		if _, ok := t.seatOn(n, part, least, n.Total); ok {
			return ""
		}
		if closest == nil || n.largest.Distance(least) < closest.largest.Distance(least) {
			closest = n
		}
	}
	if closest == nil {
		return t.matcher.whyNoMatch(t.index.nodes, part)
	}
	asked, most := least, closest.largest
	switch {
	case part.Extras == nil:
	case !most.Others().Holds(least.Others()):
		asked, most = least.Others(), most.Others()
	case !t.devicesFit(closest, part):
		return fmt.Sprintf("it needs %v, and no node that it may use has so many of one model that suits it", least.Others())
	default:
		asked = part.Size.With(resource.Cores, part.Extras.Cores)
		if part.Extras.Cores > 0 {
			most = most.With(resource.Cores, most.CPU/closest.coreMHz())
			if asked.CPU == 0 {
				most.CPU = 0
			}
		}
	}
	return fmt.Sprintf("it needs %v, and no node that it may use takes more than %v", asked, most)
}

func (t *timeline) devicesFit(n *node, part *broker.Part) bool {
	_, fit := t.matcher.offer(n, part).choose(resource.Vector{}, n.Total, func(int, *Device) {})
	return fit
}
