package broker

import (
	"encoding/binary"
	"slices"

	"github.com/usher/usher/state"
)

// limit is a tenant's caps. The classes below it that need the same of them stand at one
// gate, so a change of room costs a visit to each gate, and to a class only if its gate moves.
type limit struct {
	level  *level
	limits *limits
	caps   []state.Cap
	room   []int64
	gates  map[string]*gate
	// shut says that no gate has room. The level is then passed over whole, and its gates are left as they stand.
	shut bool
	// yielding says that some class gives way to a larger job.
	yielding bool
	touched  bool
	// dueAt is when time alone may change it.
	dueAt int64
}

// limits is those of all tenants.
type limits struct {
	all     map[*limit]struct{}
	touched []*limit
	dueAt   int64
	// skew is how far wall time, by which budgets renew, is ahead of queue time.
	skew int64
}

// position is how a gate stands.
type position int8

const (
	open position = iota
	// short is until something that runs has ended, and stuck until the next period or an admin's word.
	short
	stuck
)

type gate struct {
	limit *limit
	key   string
	// needs has one for each cap.
	needs  []int64
	passes []*pass
	// is follows from the room, and lacks is the cap that decides it. The classes go by stands.
	is, stands position
	lacks      int
	// entitled says that its jobs would stay within the guarantee.
	entitled bool
}

// pass is a class's place at a gate.
type pass struct {
	*gate
	class *class
	seat  int
	// yieldsTo is the larger job for which it leaves the room under one of the caps, or nil.
	yieldsTo *entry
	over     int
}

// limitOf returns nil for a tenant with no caps.
func (b *Broker) limitOf(l *level) *limit {
	caps := slices.Collect(b.config.Caps(b.config.Policy(l.key.Name)))
	if caps == nil {
		return nil
	}
	m := &limit{level: l, limits: &b.limits, caps: caps, room: make([]int64, len(caps)), gates: map[string]*gate{}}
	b.limits.all[m] = struct{}{}
	m.touch()
	return m
}

func (m *limit) touch() {
	if !m.touched {
		m.touched, m.limits.touched = true, append(m.limits.touched, m)
	}
}

// passGates gives a class a pass at each limit above it, the lowest first.
func (b *Broker) passGates(c *class) {
	load := c.shape.Load()
	c.unbacked = load.Pinned && !b.config.Backs(c.owner.key.Name, load)
	for l := c.owner; l != nil; l = l.parent {
		if l.limit != nil {
			g := l.limit.gateFor(load)
			p := &pass{gate: g, class: c, seat: len(g.passes)}
			g.passes, c.passes = append(g.passes, p), append(c.passes, p)
		}
	}
	c.touch()
}

func (m *limit) gateFor(load state.Load) *gate {
	needs, key := make([]int64, 0, 8), make([]byte, 0, 64)
	for _, c := range m.caps {
		needs = append(needs, c.Need(load))
		key = binary.AppendVarint(key, c.Need(load))
	}
	g := m.gates[string(key)]
	if g == nil {
		g = &gate{limit: m, key: string(key), needs: slices.Clone(needs)}
		m.gates[g.key] = g
	}
	return g
}

func (c *class) leaveGates() {
	for _, p := range c.passes {
		last := p.passes[len(p.passes)-1]
		p.passes[p.seat], last.seat = last, p.seat
		if p.passes = slices.Delete(p.passes, len(p.passes)-1, len(p.passes)); len(p.passes) == 0 {
			delete(p.limit.gates, p.key)
		}
	}
	c.passes = nil
}

// SetSkew says how many milliseconds wall time is ahead of queue time.
func (b *Broker) SetSkew(skew int64) {
	if skew != b.limits.skew {
		b.limits.skew = skew
		for m := range b.limits.all {
			m.touch()
		}
	}
}

func (ls *limits) advance(now int64) {
	if now < ls.dueAt {
		return
	}
	ls.dueAt = state.Never
	for m := range ls.all {
		if m.dueAt <= now {
			m.touch()
		} else {
			ls.dueAt = min(ls.dueAt, m.dueAt)
		}
	}
}

// review brings the gates up to date. Moving one touches its limits again, so it goes on until none moves.
func (b *Broker) review() {
	for ls := &b.limits; len(ls.touched) > 0; {
		m := ls.touched[len(ls.touched)-1]
		ls.touched, m.touched = ls.touched[:len(ls.touched)-1], false
		if b.measureRoom(m); !m.shut {
			m.moveGates()
			b.save(m)
		}
		ls.dueAt = min(ls.dueAt, m.dueAt)
	}
}

func (b *Broker) measureRoom(m *limit) {
	row, wall := m.level.row, b.now+b.limits.skew
	m.dueAt = state.Never
	for i, c := range m.caps {
		was := m.room[i]
		if m.room[i] = c.Room(row, wall); c.Kind == state.CapBudget {
			m.dueAt = c.Account(row, wall).RenewsTime - b.limits.skew
			if m.room[i] != was {
				b.retell(m.level)
			}
		}
	}
	shut := len(m.gates) > 0
	for _, g := range m.gates {
		g.measure()
		shut = shut && g.is != open
	}
	if shut != m.shut {
		m.shut = shut
		m.level.touch()
	}
}

func (g *gate) measure() {
	asks, within := false, true
	g.is = open
	for i, need := range g.needs {
		c, fits := &g.limit.caps[i], need == 0 || need <= g.limit.room[i]
		switch {
		case c.Kind == state.CapGuarantee:
			asks, within = asks || need > 0, within && fits
		case fits || g.is == stuck:
		case c.Kind == state.CapBudget || need > c.Most:
			g.is, g.lacks = stuck, i
		case g.is == open:
			g.is, g.lacks = short, i
		}
	}
	g.entitled = asks && within
}

func (m *limit) moveGates() {
	for _, g := range m.gates {
		if g.stands != g.is {
			g.stands = g.is
			for _, p := range g.passes {
				p.class.touch()
			}
		}
	}
}

// crowds reports whether one placement at a gate would leave no room for one at another of the same limit.
func (g *gate) crowds(other *gate) bool {
	for i, need := range g.needs {
		if need > 0 && other.needs[i] > 0 && need+other.needs[i] > g.limit.room[i] && g.limit.caps[i].Kind != state.CapGuarantee {
			return true
		}
	}
	return false
}
