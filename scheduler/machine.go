package scheduler

import (
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Machine divides one machine among queues that each have all or part of it as their one node.
// Any may use what is idle. Those whose heads lack room get it in turn, so none starves another.
// Its zero value is ready for use.
type Machine struct {
	claims map[string]claim
	// line has the queues whose heads wait for room, first come first.
	line []string
}

// claim is what one queue has of the machine, and what its blocked head wants.
type claim struct {
	total, holds, wants resource.Vector
	// offered and held are the IDs of its devices.
	offered, held []string
}

// Waiting returns the queues that should plan again when another's claim changes.
func (m *Machine) Waiting() []string { return m.line }

// Leave forgets a queue.
func (m *Machine) Leave(queue string) {
	delete(m.claims, queue)
	m.line = slices.DeleteFunc(m.line, func(name string) bool { return name == queue })
}

// Plan is a scheduler's Plan, within the room that the other queues leave it. queues names all that use the machine.
func (m *Machine) Plan(s *Scheduler, queues []string, now int64) (plan *state.Plan, changed bool) {
	name := s.queue.Config.Name
	if m.claims == nil {
		m.claims = map[string]claim{}
	}
	var own *node
	if len(s.timeline.index.nodes) == 1 {
		own = s.timeline.index.nodes[0]
		own.othersIDs = m.heldByOthers(name)
		if room := m.room(name, own, queues, len(s.timeline.nominees) > 0); room != own.Available {
			limited := *own.Node
			limited.Available = room
			s.SetCapacity(Capacity{Nodes: []Node{limited}}, now)
		}
	}
	plan = s.Plan(now)

	was, known := m.claims[name]
	var is claim
	for _, n := range s.timeline.nodes {
		is.holds, is.held = is.holds.Plus(n.used()), n.appendHeldIDs(is.held)
	}
	slices.Sort(is.held)
	if own != nil {
		is.total = own.Total
		for _, device := range own.Devices {
			is.offered = append(is.offered, device.IDs...)
		}
	}
	if len(queues) > 1 {
		is.wants = s.blockedDemand()
	}
	// Backfill keeps a queue's place: its head has yet to get its turn.
	served := slices.ContainsFunc(plan.GetPlacements(), func(p *state.Plan_Placement) bool {
		return p.Allocations[0].Choice.GetRoute() != state.Choice_BACKFILL
	})
	if served || is.wants.IsZero() {
		m.Leave(name)
	}
	if !is.wants.IsZero() && !slices.Contains(m.line, name) {
		m.line = append(m.line, name)
	}
	m.claims[name] = is
	return plan, !known || served || is.total != was.total || is.holds != was.holds || is.wants != was.wants || !slices.Equal(is.held, was.held)
}

func (m *Machine) heldByOthers(queue string) (ids []string) {
	for name, other := range m.claims {
		if name != queue {
			ids = append(ids, other.held...)
		}
	}
	return ids
}

// room returns how much a queue may hold, with what it holds already.
func (m *Machine) room(queue string, own *node, queues []string, hasNominees bool) resource.Vector {
	var stated, taken resource.Vector
	for _, name := range queues {
		other, known := m.claims[name]
		if name == queue {
			other = claim{total: own.Total}
		} else if !known {
			return resource.Vector{} // It is still loading, and may hold anything.
		}
		stated, taken = stated.Plus(other.total.Zip(own.Machine, statedAmount)), taken.Plus(other.holds)
	}
	// Devices go by their IDs, since two queues may have the same ones or not.
	devices := own.Total.Others().Minus(own.devicesAmong(own.othersIDs))
	for _, name := range m.line {
		// Room that has been vacated for a nominee is not another queue's to take.
		if name == queue || hasNominees {
			break
		}
		// What its own total keeps from it, no other queue can give.
		ahead := m.claims[name]
		due := ahead.wants.Min(ahead.total.Minus(ahead.holds)).Max(resource.Vector{})
		taken, devices = taken.Plus(due), devices.Minus(due.Others().Min(own.devicesAmong(ahead.offered)))
	}
	// An operator who states more than the machine has means it.
	return own.Machine.Max(stated).Minus(taken).Min(own.Total).Compute().Plus(devices).Max(resource.Vector{})
}

// statedAmount is 0 for a resource of which a queue has simply the whole machine.
func statedAmount(total, machine int64) int64 {
	if total == machine {
		return 0
	}
	return total
}

// blockedDemand returns the size of the head, if it waits for room alone.
func (s *Scheduler) blockedDemand() (demand resource.Vector) {
	if s.queue.Paused || s.outage != "" || len(s.timeline.index.nodes) == 0 || !s.broker.Scored() {
		return demand
	}
	// No other queue need leave room for a head that a drain keeps out.
	t := s.timeline
	if head, ok := s.peekHead(); ok && !t.index.nodes[0].closedDuring(t.now, after(t.now, head.Shape.TimeLimit)) {
		return s.timeline.sumOf(head.Shape.Footprint.Parts)
	}
	return demand
}
