package broker

import (
	"iter"
	"slices"

	"github.com/usher/usher/state"
)

// Candidate is a job that could start now, given room. It is good until the broker next changes.
type Candidate struct {
	Serial uint64
	// Base is its priority within the config's bounds.
	Base   int32
	Tenant string
	// Group is the place in the job's spec of the group that is next.
	Group int
	Shape *Shape
	// Expected is how long it is expected to run, in milliseconds, or state.Never.
	Expected int64

	entry *entry
}

func (e *entry) candidate() (Candidate, bool) {
	if e == nil {
		return Candidate{}, false
	}
	b := e.class.broker
	c := b.cardOf(e)
	return Candidate{
		Serial: c.serial, Base: c.base, Tenant: c.owner.key.Name, Group: int(c.group), Shape: c.shape, Expected: b.expected(c.kind), entry: e,
	}, true
}

// Job looks up the candidate's row.
func (c Candidate) Job() *state.Job {
	b := c.entry.class.broker
	return b.cardOf(c.entry).job(b.jobs)
}

// Waited returns for how many milliseconds it has been eligible.
func (c Candidate) Waited() int64 { return max(0, c.entry.class.broker.now-c.entry.origin) }

// Crowds reports whether starting c would leave other no room under a
// cap of their tenants, or their parent's max_running.
func (c Candidate) Crowds(other Candidate) bool { return c.entry.class.crowds(other.entry.class) }

// fields reports whether the limits at and above a level let any of its jobs be a candidate.
func fields(l *level) bool {
	for ; l != nil; l = l.parent {
		if l.limit != nil && l.limit.shut {
			return false
		}
	}
	return true
}

// rank is a job's place in the order.
type rank struct {
	score    int64
	sequence uint64
}

func (r rank) before(other rank) bool {
	return r.score > other.score || r.score == other.score && r.sequence < other.sequence
}

func (b *Broker) rankOf(e *entry, tenantPoints int64) rank {
	return rank{e.line.at(b.now) + e.class.points + tenantPoints, e.sequence}
}

// Lookup returns the job of that serial, if it is a candidate.
func (b *Broker) Lookup(serial uint64) (Candidate, bool) {
	b.review()
	if e := b.entries[serial]; e != nil && e.class != nil && e.class.open() && fields(e.class.owner) {
		return e.candidate()
	}
	return Candidate{}, false
}

// Score returns a candidate's score.
func (b *Broker) Score(candidate Candidate) Score {
	b.review()
	steps := make([]step, 0, 4)
	for l := candidate.entry.class.owner; l.parent != nil; l = l.parent {
		steps = append(steps, b.stepOf(l))
	}
	slices.Reverse(steps)
	return b.formula.score(b.cardOf(candidate.entry), steps, candidate.Expected, b.now)
}

// Ranked yields all candidates, best first. The cost follows how many are taken.
func (b *Broker) Ranked() iter.Seq[Candidate] {
	var start frontier
	for l := range b.fielding {
		if e := l.classes.winner(b.formula, b.now).best; e != nil {
			points := b.pointsOf(l)
			start.push(branch{rank: b.rankOf(e, points), points: points, owner: l, node: 1})
		}
	}
	return b.descend(start)
}

// fielding yields the owners that have a class, and no shut limit above them.
func (b *Broker) fielding(yield func(*level) bool) {
	b.review()
	for _, l := range b.levels {
		if l != nil && l.shelf != nil && fields(l) && !yield(l) {
			return
		}
	}
}

// branch is a node of a shelf, or else of a class's tree, or else of an owner's.
type branch struct {
	// expected comes before rank, and is 0 where it has no say.
	expected int64
	rank     rank
	points   int64
	owner    *level
	shelf    *shelf
	class    *class
	// node is ^seat for a single player.
	node int
}

// descend walks the trees best first, and leaves them as they are.
func (b *Broker) descend(open frontier) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		for len(open) > 0 {
			at := open.pop()
			if at.class == nil {
				seat := follow(b, &open, at, &at.owner.classes)
				at.class, at.node = at.owner.classes.players[seat], 1
			}
			candidate, _ := at.class.jobs.players[follow(b, &open, at, &at.class.jobs)].candidate()
			if !yield(candidate) {
				return
			}
		}
	}
}

// follow goes down to the winner's seat, and leaves those that it beat on the frontier.
func follow[P player](b *Broker, open *frontier, at branch, tree *tournament[P]) (seat int) {
	if at.node < 0 {
		return ^at.node
	}
	node := at.node
	for node < tree.leaves() {
		winner, loser := 2*node, 2*node+1
		if tree.nodes[winner].best != tree.nodes[node].best {
			winner, loser = loser, winner
		}
		if e := tree.nodes[loser].best; e != nil {
			at.rank, at.node = b.rankOf(e, at.points), loser
			open.push(at)
		}
		node = winner
	}
	first, end := tree.seats(node)
	for other := first; other < end; other++ {
		if e := tree.players[other].play(b.formula, b.now).best; e == tree.nodes[node].best {
			seat = other
		} else if e != nil {
			at.rank, at.node = b.rankOf(e, at.points), ^other
			open.push(at)
		}
	}
	return seat
}

// frontier is a binary heap of branches, best first. It moves each branch once for a level, where
// container/heap would swap two through an interface: that was a quarter of a search's time.
type frontier []branch

func (b *branch) before(other *branch) bool {
	return b.expected < other.expected || b.expected == other.expected && b.rank.before(other.rank)
}

func (f *frontier) push(at branch) {
	*f = append(*f, at)
	heap, i := *f, len(*f)-1
	for ; i > 0 && at.before(&heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = at
}

func (f *frontier) pop() branch {
	heap, end := *f, len(*f)-1
	first, last, i := heap[0], heap[end], 0
	for child := 1; child < end; i, child = child, 2*child+1 {
		if child+1 < end && heap[child+1].before(&heap[child]) {
			child++
		}
		if !heap[child].before(&last) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = last
	heap[end], *f = branch{}, heap[:end]
	return first
}
