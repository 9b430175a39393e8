package broker

import "slices"

// classKey holds, with the shape, all that can take many jobs out of the running at once.
type classKey struct {
	tenant *tenant
	// family is nil unless a parent's max_running applies.
	family *family
	kind   *kind
}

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
}

// open reports whether its jobs could start, given room.
func (c *class) open() bool {
	footprint := c.shape.Footprint
	// A tenant with no room at all is passed over whole, which spares touching its every class.
	return footprint.obstacle == "" && !c.family.full() && (footprint.Members == 1 || footprint.Members <= c.tenant.room())
}

// crowds reports whether starting one of its jobs would close other.
func (c *class) crowds(other *class) bool {
	return c.tenant == other.tenant && c.shape.Footprint.Members+other.shape.Footprint.Members > c.tenant.room() ||
		c.family == other.family && c.family.room() < 2
}

func (c *class) touch() {
	c.tenant.classes.touch(c.seat)
	c.tenant.shelf.touch(c)
	c.broker.shelf.touch(c)
	c.tenant.touch()
}

// repoint follows a change to its expected run time, or to what the weights make of that.
func (c *class) repoint() {
	c.points = c.broker.formula.runTimePoints(c.tenant.answers, c.broker.expected(c.kind))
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
func (b *Broker) enter(e *entry) {
	key := classKey{tenant: e.tenant, kind: e.kind}
	if e.family.binds(e.job) {
		key.family = e.family
	}
	if c := e.class; c != nil && c.shape == e.shape && c.classKey == key {
		c.jobs.touch(int(e.seat))
		c.touch()
		return
	}
	b.withdraw(e)
	c := e.shape.classes[key]
	if c == nil {
		asks := demandOf(e.shape, b.expected(e.kind))
		b.classSerial++
		c = &class{classKey: key, broker: b, shape: e.shape, spot: spotOf(asks, b.classSerial)}
		b.shelf, c.tenant.shelf = b.shelf.with(c, asks), c.tenant.shelf.with(c, asks)
		c.points = b.formula.runTimePoints(c.tenant.answers, asks.expected)
		c.shape.classes[key], c.kind.classes = c, append(c.kind.classes, c)
		c.tenant.classes.add(c)
		if c.family != nil {
			c.family.classes[c] = struct{}{}
		}
		if c.shape.Footprint.Members > 1 {
			c.tenant.gangs[c] = struct{}{}
		}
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
	c.tenant.classes.remove(c.seat)
	b.shelf, c.tenant.shelf = b.shelf.without(c), c.tenant.shelf.without(c)
	delete(c.tenant.gangs, c)
	if c.family != nil {
		delete(c.family.classes, c)
	}
}
