package broker

// A weight that is asked about each job may read its expected run time. Once that has changed
// it is asked again, about so many jobs at a time, so that a long queue costs no more than a short one.
const (
	followBatch  = 256
	followPaceMs = 100
)

// followers is the weights that follow expected run times, and what they have yet to be told.
type followers struct {
	names map[string]bool
	// outdated holds the classes whose jobs are to be asked about again, and nextAt when the next may be.
	outdated []*class
	nextAt   int64
}

// sweep is a pass over a class's seats from the last to the first, in which order a job that changes seats is never missed.
type sweep struct {
	seatsLeft     int
	listed, again bool
}

// SetFollows says whether a weight is to be asked about a job again when its expected run time changes.
func (b *Broker) SetFollows(name string, follows bool) { b.followers.names[name] = follows }

func (b *Broker) following() (weights weightSet) {
	for i, w := range b.formula {
		if w.scope == PerJob && b.followers.names[w.Name] {
			weights |= 1 << i
		}
	}
	return weights
}

func (b *Broker) outdate(c *class) {
	if c.sweep.listed {
		c.sweep.again = true
	} else if b.following() != 0 {
		c.sweep = sweep{seatsLeft: len(c.jobs.players), listed: true}
		b.followers.outdated = append(b.followers.outdated, c)
	}
}

// follow makes the next batch of outdated answers due.
func (b *Broker) follow() {
	f := &b.followers
	if len(f.outdated) == 0 || b.now < f.nextAt {
		return
	}
	f.nextAt = b.now + followPaceMs
	for weights, room := b.following(), followBatch; room > 0 && len(f.outdated) > 0; room-- {
		c := f.outdated[0]
		if c.sweep.seatsLeft = min(c.sweep.seatsLeft, len(c.jobs.players)); c.sweep.seatsLeft > 0 {
			c.sweep.seatsLeft--
			b.markDue(c.jobs.players[c.sweep.seatsLeft], weights)
			continue
		}
		f.outdated[0], f.outdated, c.sweep.listed = nil, f.outdated[1:], false
		if c.sweep.again {
			b.outdate(c)
		}
	}
}
