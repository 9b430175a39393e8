package broker

import (
	"slices"

	"github.com/usher/usher/state"
)

// card is what a listing needs to know of a waiting job. Once a snapshot may
// have it, it is replaced, never changed.
type card struct {
	job    *state.Job
	owner  *level
	family *family
	shape  *Shape
	kind   *kind
	base   int32
	group  int32
	// readyAt is the end of its back-off.
	readyAt int64
	// pausedAt is where the curves of a job that is not eligible stand still, and else state.Never.
	pausedAt int64
	// One for each weight, or nil before the first.
	answers []jobAnswer
}

func (c *card) answer(weight int) jobAnswer {
	if c.answers == nil {
		return noAnswer
	}
	return c.answers[weight]
}

func (c *card) clock(now int64) int64 { return min(now, c.pausedAt) }

// entry is a job with something left to place.
type entry struct {
	*card
	line line
	// seniority is the job's, copied so that a match touches no other memory.
	seniority

	// class is nil while the job is out of the running.
	class *class
	seat  int32
	// page is its place in the ledger, and timer its place among the timers, or -1.
	page, timer int32
	wakeAt      int64

	// The weights that must answer before the next decision, those that are to
	// be asked again, and those that have been and have yet to answer.
	unscored, due, renewing weightSet
	// revision tells answers about the job as it is from those about what it was.
	revision uint32
	// listed says that it stands among the broker's unscored entries.
	listed  bool
	removed bool

	// private says that its card and answers were made in this edition of the ledger, and for it alone.
	private bool
	edition uint32

	nacks      int32
	nackedTill int64
}

// weightSet has a bit for each weight of the formula.
type weightSet uint32

const allWeights = ^weightSet(0)

func (s weightSet) has(weight int) bool { return s&(1<<weight) != 0 }

// ownCard makes the entry's card and answers safe to change.
func (e *entry) ownCard(edition uint32, weights int) {
	if !e.private || e.edition != edition {
		e.card = new(*e.card)
		e.answers = slices.Clone(e.answers)
		e.private, e.edition = true, edition
	}
	if e.answers == nil {
		e.answers = slices.Repeat([]jobAnswer{noAnswer}, weights)
	}
}

// rescore calls for new answers from every weight, and disowns those on their way.
func (e *entry) rescore() {
	e.unscored, e.renewing = allWeights, 0
	e.revision++
}

type seniority struct {
	sequence uint64
	// origin is when the job would have begun to wait, had it been eligible throughout.
	origin int64
}

func (s seniority) above(other seniority) bool {
	return s.origin < other.origin || s.origin == other.origin && s.sequence < other.sequence
}

func (e *entry) olderThan(other *entry) bool { return e.above(other.seniority) }

func (e *entry) takeSeat(seat int) { e.seat = int32(seat) }

func (e *entry) play(f formula, now int64) result {
	e.line = f.jobLine(e.card, now)
	return result{best: e, oldest: e, expires: e.line.until}
}
