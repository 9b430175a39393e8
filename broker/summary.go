package broker

import (
	"math/bits"
	"slices"

	"github.com/usher/usher/state"
)

// summary is what ranking needs of a page's cards, laid out flat. A million
// cards lie all over the heap, and reading them takes fifty times as long.
//
// The first snapshot to need one makes it, and later ones share it.
type summary struct {
	formula formula
	// It holds from one instant until just before another.
	from, until int64
	rows        [pageSize]row
	serials     [pageSize]uint64
	// gates[0] marks an empty slot.
	gates []gate
}

// row has a job's line as a value at its summary's first instant, and a slope.
type row struct {
	value, slope int64
	sequence     uint64
	tenant, gate int32
}

// gate is what changes a job's place with no change to its card, but for its tenant.
type gate struct {
	kind      *kind
	footprint *Footprint
	// family is nil once the job runs, which frees it of its parent's limit.
	family *family
	// stalled says that it is held, awaits another job, or backs off.
	stalled bool
}

// slotSet has a bit for each slot of a page.
type slotSet [pageSize / 64]uint64

func (s *slotSet) add(slot int32) { s[slot/64] |= 1 << (slot % 64) }

func (s *slotSet) all(yield func(int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(64*i + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

func (s *summary) holds(f formula, now int64) bool {
	return s != nil && s.from <= now && now < s.until && slices.Equal(s.formula, f)
}

// summarize returns a summary that holds at now. The page must be one that no longer changes.
func (p *page) summarize(f formula, now int64) *summary {
	if s := p.summary.Load(); s.holds(f, now) {
		return s
	}
	s, slots := p.inherited.Swap(nil), p.changed
	// Gates that no row has any more are let go by starting afresh.
	if s.holds(f, now) && len(s.gates) <= pageSize {
		s = new(*s)
		s.gates = slices.Clone(s.gates)
	} else {
		s = &summary{formula: f, from: now, until: state.Never, gates: make([]gate, 1)}
		for i := range slots {
			slots[i] = ^uint64(0)
		}
	}
	known := make(map[gate]int32, len(s.gates))
	for i, k := range s.gates {
		known[k] = int32(i)
	}
	s.rebase(now)
	for slot := range slots.all {
		s.write(slot, p.cards[slot], known)
	}
	p.summary.Store(s)
	return s
}

func (s *summary) rebase(now int64) {
	for i := range s.rows {
		s.rows[i].value += s.rows[i].slope * (now - s.from)
	}
	s.from = now
}

func (s *summary) write(slot int, c *card, known map[gate]int32) {
	if c == nil {
		s.rows[slot], s.serials[slot] = row{}, 0
		return
	}
	line := s.formula.jobLine(c, s.from)
	if c.pausedAt != state.Never {
		line.slope, line.until = 0, state.Never
	}
	k := gate{kind: c.kind, footprint: c.shape.Footprint, stalled: c.job.Held || len(c.job.Awaiting) > 0}
	if c.job.Live == 0 {
		k.family = c.family
	}
	if c.readyAt > s.from {
		k.stalled, line.until = true, min(line.until, c.readyAt)
	}
	if known[k] == 0 {
		known[k], s.gates = int32(len(s.gates)), append(s.gates, k)
	}
	s.until = min(s.until, line.until)
	s.rows[slot], s.serials[slot] = row{line.value, line.slope, c.job.Sequence, c.tenant.number, known[k]}, c.job.Serial
}
