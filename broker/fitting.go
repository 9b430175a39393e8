package broker

import (
	"iter"
	"math"

	"github.com/usher/usher/state"
)

// Search says which candidates are wanted, and in what order.
type Search struct {
	// Fits reports whether there is room for some parts for so long. It is also asked about
	// lower bounds of many shapes, so it must hold for anything less than what it holds for.
	// Only having no time limit may be better than having one.
	Fits func(parts []Part, timeLimit, expected int64) bool
	// Spared, unless it is the zero Candidate, must not be crowded out.
	Spared Candidate
	// ShortestFirst orders by expected run time, and only then by score.
	ShortestFirst bool
}

// Fitting yields the candidates that a search wants, best first.
//
// The broker's own shelf ranks a branch as if its best job had the best possible owner.
// Where that flatters too many, the owners' shelves take over: they are exact, but all must be asked.
func (b *Broker) Fitting(search Search) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		b.review()
		s := &searcher{Broker: b, Search: search}
		if b.shelf == nil || !s.mayWant(b.shelf, nil) {
			return
		}
		// A search begun while this one yields finds no spare frontier, and makes its own.
		s.open, b.spareFrontier = b.spareFrontier, nil
		defer func() { clear(s.open); b.spareFrontier = s.open[:0] }()
		s.mostPoints = b.mostOwnerPoints()
		s.consider(b.shelf, nil)
		if s.run(yield, 16+len(b.levels)/2) {
			return
		}
		s.open, s.repeats = s.open[:0], s.yielded
		for l := range b.fielding {
			s.consider(l.shelf, l)
		}
		s.run(yield, math.MaxInt)
	}
}

// ownersWorthAsking is how many cost less to ask than a loose bound on their points would.
const ownersWorthAsking = 32

// mostOwnerPoints is no less than the points of any owner that has a candidate.
func (b *Broker) mostOwnerPoints() int64 {
	switch {
	case len(b.levels) <= 2*ownersWorthAsking:
		most := int64(-highest)
		for l := range b.fielding {
			most = max(most, b.pointsOf(l))
		}
		return most
	case b.rising: // Each level may then add some.
		return highest
	}
	return b.formula.mostTenantPoints()
}

type searcher struct {
	*Broker
	Search
	mostPoints int64
	open       frontier
	bound      [1]Part
	// classes counts those that have been found to fit.
	classes int
	// yielded counts candidates, and repeats is how many a second run has yet to pass over.
	yielded, repeats int
}

// run reports whether it came to an end before more than so many classes were found to fit.
func (s *searcher) run(yield func(Candidate) bool, classes int) bool {
	for len(s.open) > 0 {
		if s.classes > classes {
			return false
		}
		at := s.open.pop()
		if at.shelf != nil {
			s.consider(at.shelf.sides[0], at.owner)
			s.consider(at.shelf.sides[1], at.owner)
			continue
		}
		candidate, _ := at.class.jobs.players[follow(s.Broker, &s.open, at, &at.class.jobs)].candidate()
		if s.repeats > 0 {
			s.repeats--
		} else if s.yielded++; !yield(candidate) {
			break
		}
	}
	return true
}

// consider puts a node on the frontier if anything below it may be wanted. owner is nil on the broker's own shelf.
func (s *searcher) consider(node *shelf, owner *level) {
	if node == nil || !s.mayWant(node, owner) {
		return
	}
	best := node.winner(s.formula, s.now).best
	if best == nil {
		return
	}
	at := branch{owner: owner, shelf: node, points: s.mostPoints}
	if s.ShortestFirst {
		at.expected = node.least.expected
	}
	if node.isLeaf() {
		at.owner, at.shelf, at.class, at.node = node.class.owner, nil, node.class, 1
	}
	if at.owner != nil {
		at.points = s.pointsOf(at.owner)
	}
	at.rank = s.rankOf(best, at.points)
	s.open.push(at)
}

func (s *searcher) mayWant(node *shelf, owner *level) bool {
	spared, least := s.Spared.entry, &node.least
	s.bound[0] = least.part()
	if c := node.class; node.isLeaf() {
		// The bound is at hand, and exact but for a gang. The shape is several cache misses away.
		if !s.Fits(s.bound[:], least.timeLimit, least.expected) || least.mixed && !s.Fits(c.shape.Footprint.Parts, least.timeLimit, least.expected) {
			return false
		}
		s.classes++
		return fields(c.owner) && (spared == nil || !c.crowds(spared.class))
	}
	if spared != nil && spared.class.crowdedByAll(owner, least.members) {
		return false
	}
	return s.Fits(s.bound[:], least.timeLimit, least.expected) ||
		least.unlimited && least.timeLimit != state.Never && s.Fits(s.bound[:], state.Never, least.expected)
}

// crowdedByAll reports whether any placement of an owner's, of so many allocations or more, would leave the class no room under a max_running.
func (c *class) crowdedByAll(owner *level, members int32) bool {
	for l := owner; l != nil; l = l.parent {
		if p := c.passAt(l.limit); p != nil && l.limit.caps[0].Kind == state.CapRunning && int64(members)+p.needs[0] > l.limit.room[0] {
			return true
		}
	}
	return false
}
