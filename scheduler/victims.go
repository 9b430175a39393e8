package scheduler

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state/resource"
)

// selection chooses victims for one head. It changes nothing on the timeline.
type selection struct {
	judge
	*timeline
	demand
	// patient lets it choose tasks that have yet to reach their min_runtime, and then it looks for the soonest.
	patient bool
	chosen  []*victim
	// gained is what the chosen hold on each node, and taken what the members seated so far will.
	gained, taken map[*node]resource.Vector
}

// chooseVictims seats each of the head's members where that loses the least work, and then spares whom it can.
func (s *Scheduler) chooseVictims(of rights, patient bool) *preemption {
	x := &selection{
		judge:    judge{rights: of, s: s, surpluses: map[string][]*surplus{}, victims: map[*holding]*victim{}},
		timeline: s.timeline, demand: s.demandOf(of.head), patient: patient,
		gained: map[*node]resource.Vector{}, taken: map[*node]resource.Vector{},
	}
	for _, i := range x.packingOrder(x.parts) {
		for range x.parts[i].Count {
			if !x.seatMember(&x.parts[i]) {
				return nil
			}
		}
	}
	pooled := pooledBy(x.parts)
	more, _, ok := x.cover(x.pool, x.poolHolders(), pooled, func(room resource.Vector) bool { return room.Holds(pooled) }, math.Inf(1))
	if !ok {
		return nil
	}
	for _, v := range more {
		x.choose(v, true)
	}
	return x.minimal()
}

// room is what a node will have within the grace, with the chosen gone.
func (x *selection) room(n *node) resource.Vector {
	if n.windows != nil && n.closedDuring(x.now, after(x.now+x.grace, x.limit)) {
		return resource.Nothing
	}
	room := n.free
	for h := range x.departing(n) {
		room = room.Plus(h.size)
	}
	if len(x.gained)+len(x.taken) == 0 {
		return room
	}
	return room.Plus(x.gained[n]).Minus(x.taken[n])
}

func (x *selection) choose(v *victim, chosen bool) {
	if v.setChosen(chosen); chosen {
		x.chosen = append(x.chosen, v)
	} else {
		x.chosen = slices.DeleteFunc(x.chosen, func(other *victim) bool { return other == v })
	}
	for _, member := range v.members {
		for h := member; h != nil && !x.departs(member); h = h.pooled {
			if chosen {
				x.gained[h.node] = x.gained[h.node].Plus(h.size)
			} else {
				x.gained[h.node] = x.gained[h.node].Minus(h.size)
			}
		}
	}
}

func (x *selection) seatMember(part *broker.Part) bool {
	least, nodes := x.leastOf(part), x.index.nodes
	fits := func(n *node) func(resource.Vector) bool {
		return func(room resource.Vector) bool {
			_, ok := x.seatOn(n, part, least, room)
			return ok && room.Holds(least)
		}
	}
	// The node with the lowest bound goes first, after which few others are worth a look.
	bounds, first := slices.Grow(x.s.spareBounds[:0], len(nodes))[:len(nodes)], 0
	x.s.spareBounds = bounds
	for i, n := range nodes {
		bounds[i] = math.Inf(1)
		if room := x.room(n); room == resource.Nothing || !n.largest.Holds(least) || x.matcher.offer(n, part) == nil {
			continue
		} else if room.Holds(least) && fits(n)(room) {
			return x.seat(n, part, nil)
		} else if bounds[i] = x.leastLoss(n, room.Lacks(least)); bounds[i] < bounds[first] {
			first = i
		}
	}
	var best *node
	var victims []*victim
	lowest := math.Inf(1)
	for turn := range nodes {
		if i := (first + turn) % len(nodes); bounds[i] < lowest {
			if found, loss, ok := x.cover(nodes[i], nodes[i].tasks, least, fits(nodes[i]), lowest); ok {
				best, victims, lowest = nodes[i], found, loss
			}
		}
	}
	return best != nil && x.seat(best, part, victims)
}

func (x *selection) seat(n *node, part *broker.Part, victims []*victim) bool {
	for _, v := range victims {
		x.choose(v, true)
	}
	s, ok := x.seatOn(n, part, x.leastOf(part), x.room(n))
	x.taken[n] = x.taken[n].Plus(s.size)
	return ok
}

func (x *selection) poolHolders() (holders []*holding) {
	if x.room(x.pool).Holds(pooledBy(x.parts)) {
		return nil
	}
	for _, h := range x.holdings {
		if h.pooled != nil {
			holders = append(holders, h)
		}
	}
	return holders
}

// minimal spares, dearest first, each victim without which the head still fits.
func (x *selection) minimal() *preemption {
	touched := maps.Clone(x.taken)
	maps.Copy(touched, x.gained)
	nodes := slices.DeleteFunc(slices.Collect(maps.Keys(touched)), func(n *node) bool { return n.slot < 0 })
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.slot, b.slot) })
	if len(x.parts) > 1 { // A part may have taken room that another alone could use, so any node may help.
		nodes = x.index.nodes
	}
	clear(x.taken)
	seats := func() []seat {
		if !x.room(x.pool).Holds(pooledBy(x.parts)) {
			return nil
		}
		return x.fitAmong(nodes, x.parts, x.room)
	}
	// A licence's holder may have freed another node, on which nobody else need go.
	if !pooledBy(x.parts).IsZero() {
		nodes = x.index.nodes
	}
	for _, v := range slices.SortedStableFunc(slices.Values(x.chosen), func(a, b *victim) int { return cmp.Compare(x.cost(b), x.cost(a)) }) {
		if x.choose(v, false); seats() == nil {
			x.choose(v, true)
		}
	}
	p := &preemption{seats: seats(), victims: x.chosen, rule: x.rule, needless: len(x.chosen) == 0}
	if p.seats == nil { // Packing depends on the order.
		return nil
	}
	for _, v := range x.chosen {
		p.readyAt = max(p.readyAt, v.since+x.s.queue.Config.Preemption.MinRuntimeMs)
	}
	for _, s := range append(slices.Clip(p.seats), seat{x.pool, pooledBy(x.parts)}) {
		for h := range x.departing(s.node) {
			p.needless = p.needless && (h.row.Eviction == nil || s.size.IsZero())
		}
	}
	return p
}
