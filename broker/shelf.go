package broker

import (
	"hash/fnv"
	"math"
	"math/bits"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// shelf is a tree over classes in which like shapes share a branch. Each branch
// knows the least that any class below it asks, so a search for what fits passes
// over the rest wholesale.
//
// It is a crit-bit tree over the interleaved bits of a shape's measures, so it needs no balancing.
type shelf struct {
	// class is a leaf's own, and for a branch any that is or was below it.
	class *class
	// sides are nil in a leaf. bit is the first in which they differ.
	sides [2]*shelf
	bit   int
	least demand
	// result is the tournament among the classes below, their tenants' points aside.
	result
}

// demand is a lower bound on shapes: room that holds any of them holds this.
type demand struct {
	size                resource.Vector
	timeLimit, expected int64
	members             int32
	// unlimited says that one of them has no time limit.
	unlimited bool
	// mixed says that the bound is of several parts.
	mixed bool
	// choosy is a part that accepts the same nodes as all of theirs, or nil for any node.
	choosy *Part
}

func demandOf(s *Shape, expected int64) demand {
	parts := s.Footprint.Parts
	of := func(part *Part) demand {
		d := demand{size: part.Size, timeLimit: s.TimeLimit, expected: expected, members: s.Footprint.Members, unlimited: s.TimeLimit == state.Never}
		if part.Selector != "" {
			d.choosy = part
		}
		return d
	}
	d := of(&parts[0])
	for i := 1; i < len(parts); i++ {
		d = d.lower(of(&parts[i]))
	}
	return d
}

func (d demand) lower(other demand) demand {
	if other.choosy == nil || d.choosy != nil && d.choosy.Selector != other.choosy.Selector {
		d.choosy = nil
	}
	return demand{
		d.size.Min(other.size), min(d.timeLimit, other.timeLimit), min(d.expected, other.expected),
		min(d.members, other.members), d.unlimited || other.unlimited, true, d.choosy,
	}
}

func (d demand) part() (part Part) {
	if d.choosy != nil {
		part = *d.choosy
	}
	part.Size, part.Count = d.size, d.members
	return part
}

// spot is a class's key on a shelf. From the most significant, its bits are the
// selector's hash, the measures' in turns, and a serial that makes it unique.
type spot struct {
	selector uint64
	// measures are floats' bits, so that magnitudes part before details do.
	measures [measures]uint64
	serial   uint64
}

const (
	measures      = 4
	measuresFrom  = 64
	selectorsFrom = measuresFrom + 64*measures
)

func spotOf(d demand, serial uint64) spot {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(d.part().Selector)) // It never fails.
	// Those that ask for other resources stand apart, like those with other constraints.
	_, _ = hash.Write(d.size.Others().AppendKey(nil))
	key := func(n int64) uint64 { return math.Float64bits(float64(n)) }
	return spot{hash.Sum64(), [measures]uint64{key(d.size.Memory), key(d.size.CPU), key(int64(d.members)), key(d.timeLimit)}, serial}
}

func (s *spot) firstDifference(other *spot) int {
	if s.selector != other.selector {
		return selectorsFrom + bits.Len64(s.selector^other.selector) - 1
	}
	first := bits.Len64(s.serial^other.serial) - 1
	for i, measure := range s.measures {
		if measure != other.measures[i] {
			first = max(first, measuresFrom+(bits.Len64(measure^other.measures[i])-1)*measures+i)
		}
	}
	return first
}

func (s *spot) side(bit int) uint64 {
	switch {
	case bit >= selectorsFrom:
		return s.selector >> (bit - selectorsFrom) & 1
	case bit >= measuresFrom:
		return s.measures[(bit-measuresFrom)%measures] >> ((bit - measuresFrom) / measures) & 1
	}
	return s.serial >> bit & 1
}

func (s *shelf) isLeaf() bool { return s.sides[0] == nil }

// with returns the tree, which may be nil, with a class added.
func (s *shelf) with(c *class, asks demand) *shelf {
	if s == nil {
		return &shelf{class: c, least: asks, result: bye.expired()}
	}
	if bit := s.class.spot.firstDifference(&c.spot); s.isLeaf() || bit > s.bit {
		branch := &shelf{class: c, bit: bit, least: s.least}
		branch.sides[c.spot.side(bit)^1], s = s, branch
	}
	side := c.spot.side(s.bit)
	s.sides[side], s.least, s.result = s.sides[side].with(c, asks), s.least.lower(asks), s.expired()
	return s
}

// without returns the tree less a class that it has.
func (s *shelf) without(c *class) *shelf {
	if s.isLeaf() {
		return nil
	}
	side := c.spot.side(s.bit)
	if s.sides[side] = s.sides[side].without(c); s.sides[side] == nil {
		return s.sides[side^1]
	}
	s.class, s.least, s.result = s.sides[0].class, s.sides[0].least.lower(s.sides[1].least), s.expired()
	return s
}

// reexpect changes the expected run time of a class that the tree has.
func (s *shelf) reexpect(c *class, expected int64) {
	if s.isLeaf() {
		s.least.expected = expected
		return
	}
	s.sides[c.spot.side(s.bit)].reexpect(c, expected)
	s.least.expected = min(s.sides[0].least.expected, s.sides[1].least.expected)
}

// touch says that a class has changed.
func (s *shelf) touch(c *class) {
	for ; s != nil; s = s.sides[c.spot.side(s.bit)] {
		s.result = s.expired()
	}
}

// winner brings the tournament up to now.
func (s *shelf) winner(f formula, now int64) result {
	switch {
	case s.expires > now:
	case s.isLeaf():
		s.result = s.class.play(f, now)
	default:
		s.result = match(s.sides[0].winner(f, now), s.sides[1].winner(f, now), now)
	}
	return s.result
}
