package broker

import (
	"math"

	"github.com/usher/usher/state"
)

// result is the outcome of a match, or of all the matches below a node.
type result struct {
	best, oldest *entry
	// expires is the first instant at which best may no longer be right.
	expires int64
}

var (
	bye   = result{expires: state.Never}
	stale = result{expires: math.MinInt64}
)

// player is a leaf of a tournament: a job, or a class that fields its best job.
type player interface {
	play(f formula, now int64) result
	takeSeat(seat int)
}

// tournament is a kinetic tournament tree. Each node knows who wins below it
// and until when, so passing time replays only the matches that could have
// turned. Changes merely mark their path, and the next question pays for them.
type tournament[P player] struct {
	players []P
	// A binary heap's layout from 1, with the leaves in the second half.
	nodes []result
}

func (t *tournament[P]) leaves() int { return len(t.nodes) / 2 }

func (t *tournament[P]) add(p P) {
	p.takeSeat(len(t.players))
	t.players = append(t.players, p)
	if len(t.players) > t.leaves() {
		t.resize(max(1, 2*t.leaves()))
	}
	t.touch(len(t.players) - 1)
}

// remove gives the seat to the last player, which keeps the tree dense.
func (t *tournament[P]) remove(seat int) {
	last := len(t.players) - 1
	t.players[seat] = t.players[last]
	t.players[seat].takeSeat(seat)
	clear(t.players[last:])
	t.players = t.players[:last]
	t.touch(seat)
	t.touch(last)
	if t.leaves() > 8 && len(t.players) < t.leaves()/4 {
		t.players = append([]P(nil), t.players...)
		t.resize(t.leaves() / 2)
	}
}

func (t *tournament[P]) resize(leaves int) {
	t.nodes = make([]result, 2*leaves)
	for i := range t.nodes {
		t.nodes[i] = stale
	}
}

// touch says that the player in a seat has changed.
func (t *tournament[P]) touch(seat int) {
	for i := t.leaves() + seat; i > 0 && t.nodes[i].expires != stale.expires; i /= 2 {
		t.nodes[i] = stale
	}
}

// winner brings the tree up to now, which must not be before the last call's.
func (t *tournament[P]) winner(f formula, now int64) result {
	if len(t.players) == 0 {
		return bye
	}
	if t.nodes[1].expires <= now {
		t.replay(1, f, now)
	}
	return t.nodes[1]
}

func (t *tournament[P]) replay(node int, f formula, now int64) {
	switch seat := node - t.leaves(); {
	case seat >= len(t.players):
		t.nodes[node] = bye
	case seat >= 0:
		t.nodes[node] = t.players[seat].play(f, now)
	default:
		for child := 2 * node; child <= 2*node+1; child++ {
			if t.nodes[child].expires <= now {
				t.replay(child, f, now)
			}
		}
		t.nodes[node] = match(t.nodes[2*node], t.nodes[2*node+1], now)
	}
}

func match(left, right result, now int64) result {
	if left.best == nil {
		return right
	}
	if right.best == nil {
		return left
	}
	outcome := result{best: left.best, oldest: left.oldest, expires: min(left.expires, right.expires)}
	if right.oldest.olderThan(left.oldest) {
		outcome.oldest = right.oldest
	}
	loser := right.best
	lead := outcome.best.line.at(now) - loser.line.at(now)
	if lead < 0 || lead == 0 && loser.sequence < outcome.best.sequence {
		outcome.best, loser, lead = loser, outcome.best, -lead
	}
	if gain := loser.line.slope - outcome.best.line.slope; gain > 0 {
		if loser.sequence < outcome.best.sequence {
			lead-- // Drawing level is enough.
		}
		outcome.expires = min(outcome.expires, now+lead/gain+1)
	}
	return outcome
}
