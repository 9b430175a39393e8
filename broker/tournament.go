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

var bye = result{expires: state.Never}

func (r result) expiry() int64 { return r.expires }

func (result) expired() result { return result{expires: math.MinInt64} }

// player is a leaf of a tournament: a job, or a class that fields its best job.
type player interface {
	seated
	play(f formula, now int64) result
}

// tournament is a kinetic tournament tree. Each node knows who wins below it
// and until when, so passing time replays only the matches that could have
// turned.
type tournament[P player] struct{ tree[P, result] }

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
	if node >= t.leaves() {
		outcome := bye
		for seat, end := t.seats(node); seat < end; seat++ {
			outcome = match(outcome, t.players[seat].play(f, now), now)
		}
		t.nodes[node] = outcome
		return
	}
	for child := 2 * node; child <= 2*node+1; child++ {
		if t.nodes[child].expires <= now {
			t.replay(child, f, now)
		}
	}
	t.nodes[node] = match(t.nodes[2*node], t.nodes[2*node+1], now)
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
	if outcome.best.class != loser.class {
		lead += outcome.best.class.points - loser.class.points
	}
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
