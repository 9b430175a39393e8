package broker

import "slices"

// classKey holds, with the shape, all that can take many jobs out of the running at once.
type classKey struct {
	owner *level
	// family is nil unless a parent's max_running applies.
	family *family
	kind   *kind
}

// jobLeafBits has eight jobs share a leaf of their class's tree, which would otherwise take as much memory as they do.
const jobLeafBits = 3

// class is the jobs that only their scores tell apart.
type class struct {
	classKey
	broker *Broker
	shape  *Shape
	jobs   tournament[*entry]
	// points is the part of its jobs' scores that comes from their expected run time.
	points int64
	sweep  sweep
	seat   int
	spot   spot
	// passes has one for each limit above it, the lowest first.
	passes []*pass
	// unbacked says that its jobs cannot be preempted, and no guarantee allows that.
	unbacked bool
}

// feasible reports whether its jobs could start, given room on the nodes and under their tenants' caps.
func (c *class) feasible() bool {
	return c.shape.Footprint.obstacle == "" && !c.family.full() && !c.unbacked
}

// open reports whether its jobs could start, given room, unless a limit above it is shut.
func (c *class) open() bool {
	return c.feasible() && !slices.ContainsFunc(c.passes, func(p *pass) bool { return p.stands != open || p.yieldsTo != nil })
}

// passAt returns nil if the class is not below the limit.
func (c *class) passAt(m *limit) *pass {
	for _, p := range c.passes {
		if p.limit == m {
			return p
		}
	}
	return nil
}

// crowds reports whether starting one of its jobs would close other.
func (c *class) crowds(other *class) bool {
	return c.family == other.family && c.family.room() < 2 || slices.ContainsFunc(c.passes, func(p *pass) bool {
		theirs := other.passAt(p.limit)
		return theirs != nil && p.crowds(theirs.gate)
	})
}

func (c *class) touch() {
	c.owner.classes.touch(c.seat)
	c.owner.shelf.touch(c)
	c.broker.shelf.touch(c)
	c.owner.touch()
}

// repoint follows a change to its expected run time, or to what the weights make of that.
func (c *class) repoint() {
	c.points = c.broker.formula.runTimePoints(c.owner.tenant.answers, c.broker.expected(c.kind))
	c.touch()
}

func (c *class) takeSeat(seat int) { c.seat = seat }

func (c *class) play(f formula, now int64) result {
	if !c.open() {
		return bye
	}
	return c.jobs.winner(f, now)
}

// enter puts a job in the running, or notes a change in one that is.
func (b *Broker) enter(e *entry, p *profile) {
	key := classKey{owner: p.owner, kind: p.kind}
	if p.family.binds(p) {
		key.family = p.family
	}
	if c := e.class; c != nil && c.shape == p.shape && c.classKey == key {
		// Nothing that rests on its jobs' scores is renewed without playing them. So with new weights, each class is touched once.
		if !c.jobs.touched() {
			c.touch()
		}
		c.jobs.touch(int(e.seat))
		return
	}
	b.withdraw(e)
	c := p.shape.classes[key]
	if c == nil {
		asks := demandOf(p.shape, b.expected(p.kind))
		b.classSerial++
		c = &class{classKey: key, broker: b, shape: p.shape, spot: spotOf(asks, b.classSerial)}
		c.jobs.leafBits = jobLeafBits
		b.shelf, c.owner.shelf = b.shelf.with(c, asks), c.owner.shelf.with(c, asks)
		c.points = b.formula.runTimePoints(c.owner.tenant.answers, asks.expected)
		c.shape.classes[key], c.kind.classes = c, append(c.kind.classes, c)
		c.owner.classes.add(c)
		if c.family != nil {
			c.family.classes[c] = struct{}{}
		}
		b.passGates(c)
	}
	e.class = c
	c.jobs.add(e)
	c.touch()
}

// withdraw takes a job out of the running.
func (b *Broker) withdraw(e *entry) {
	c := e.class
	if c == nil {
		return
	}
	e.class = nil
	c.jobs.remove(int(e.seat))
	c.touch()
	if len(c.jobs.players) > 0 {
		return
	}
	delete(c.shape.classes, c.classKey)
	c.kind.classes = slices.DeleteFunc(c.kind.classes, func(other *class) bool { return other == c })
	c.owner.classes.remove(c.seat)
	b.shelf, c.owner.shelf = b.shelf.without(c), c.owner.shelf.without(c)
	c.leaveGates()
	if c.family != nil {
		delete(c.family.classes, c)
	}
}
