package broker

// seated is a leaf's occupant, which is told its seat so that it can be found again.
type seated interface{ takeSeat(seat int) }

// verdict is what a tree knows at one node, and it holds until its expiry.
type verdict[V any] interface {
	expiry() int64
	// expired returns one that must be worked out again, whatever the time.
	expired() V
}

// tree is a binary tree over a changing set of players. A change merely marks
// its path, and the next question pays for it.
type tree[P seated, V verdict[V]] struct {
	players []P
	// A binary heap's layout from 1, with the leaves in the second half.
	nodes []V
	// leafBits says that 1<<leafBits players share a leaf.
	leafBits uint8
}

func (t *tree[P, V]) leaves() int { return len(t.nodes) / 2 }

// seats returns the range of those that are taken in a leaf, which is given by its node.
func (t *tree[P, V]) seats(node int) (first, end int) {
	first = (node - t.leaves()) << t.leafBits
	return first, min(first+1<<t.leafBits, len(t.players))
}

func (t *tree[P, V]) add(p P) {
	p.takeSeat(len(t.players))
	t.players = append(t.players, p)
	if len(t.players) > t.leaves()<<t.leafBits {
		t.resize(max(1, 2*t.leaves()))
	}
	t.touch(len(t.players) - 1)
}

// remove gives the seat to the last player, which keeps the tree dense.
func (t *tree[P, V]) remove(seat int) {
	last := len(t.players) - 1
	t.players[seat] = t.players[last]
	t.players[seat].takeSeat(seat)
	clear(t.players[last:])
	t.players = t.players[:last]
	t.touch(seat)
	t.touch(last)
	if t.leaves() > 8 && len(t.players) < t.leaves()<<t.leafBits/4 {
		t.players = append([]P(nil), t.players...)
		t.resize(t.leaves() / 2)
	}
}

func (t *tree[P, V]) resize(leaves int) {
	t.nodes = make([]V, 2*leaves)
	t.touchAll()
}

// touch says that the player in a seat has changed.
func (t *tree[P, V]) touch(seat int) {
	expired := t.nodes[0].expired()
	for i := t.leaves() + seat>>t.leafBits; i > 0 && t.nodes[i].expiry() != expired.expiry(); i /= 2 {
		t.nodes[i] = expired
	}
}

// touched reports whether some player has changed since the root was last worked out.
func (t *tree[P, V]) touched() bool { return t.nodes[1].expiry() == t.nodes[1].expired().expiry() }

func (t *tree[P, V]) touchAll() {
	for i := range t.nodes {
		t.nodes[i] = t.nodes[i].expired()
	}
}
