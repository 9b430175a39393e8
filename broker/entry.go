package broker

// entry is a job with something left to place. There may be millions, so it is kept to 64 bytes and one pointer.
type entry struct {
	line ray
	// seniority is the card's, copied so that a match touches no other memory.
	seniority

	// class is nil while the job is out of the running.
	class *class
	seat  int32
	// slot is its card's place in the ledger, and timer its place among the timers, or -1.
	slot, timer int32

	// revision tells answers about the job as it is from those about what it was.
	revision uint32
	// The weights that must answer before the next decision, those that are to
	// be asked again, and those that have been and have yet to answer.
	unscored, due, renewing weightSet
	// listed says that it stands among the broker's unscored entries.
	listed  bool
	removed bool
}

// weightSet has a bit for each weight of the formula, of which a config may have 16.
type weightSet uint16

const allWeights = ^weightSet(0)

func (s weightSet) has(weight int) bool { return s&(1<<weight) != 0 }

// cardOf returns the card of an entry that has not been removed. It is good until the ledger next changes.
func (b *Broker) cardOf(e *entry) *card { return b.ledger.card(e.slot) }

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
	line := f.jobLine(e.class.broker.cardOf(e), now)
	e.line = line.ray()
	return result{best: e, oldest: e, expires: line.until}
}
