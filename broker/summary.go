package broker

import (
	"math/bits"
	"slices"

	"github.com/usher/usher/state"
)

// summary is what ranking needs of a page's cards, laid out flat. Working
// out their scores takes many times as long as reading them here.
//
// The first snapshot to need one makes it, and later ones share it.
type summary struct {
	formula formula
	// It holds from one instant until just before another.
	from, until int64
	rows        [pageSize]row
	serials     [pageSize]uint64
	// lots holds its cards' profiles, which say what changes a job's place with no change to its card. lots[0] marks an empty slot.
	lots []*profile
}

// row has a job's line as a value at its summary's first instant, and a slope.
type row struct {
	value, slope int64
	sequence     uint64
	owner, lot   int32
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
	// Lots that no row has any more are let go by starting afresh.
	if s.holds(f, now) && len(s.lots) <= pageSize {
		s = new(*s)
		s.lots = slices.Clone(s.lots)
	} else {
		s = &summary{formula: f, from: now, until: state.Never, lots: make([]*profile, 1)}
		for i := range slots {
			slots[i] = ^uint64(0)
		}
	}
	known := make(map[*profile]int32, len(s.lots))
	for i, k := range s.lots {
		known[k] = int32(i)
	}
	s.rebase(now)
	for slot := range slots.all {
		s.write(slot, &p.cards[slot], known)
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

func (s *summary) write(slot int, c *card, known map[*profile]int32) {
	if c.profile == nil {
		s.rows[slot], s.serials[slot] = row{}, 0
		return
	}
	line := s.formula.jobLine(c, s.from)
	if !c.eligible() {
		line.slope, line.until = 0, state.Never
	}
	k := c.profile
	if known[k] == 0 {
		known[k], s.lots = int32(len(s.lots)), append(s.lots, k)
	}
	s.until = min(s.until, line.until)
	s.rows[slot], s.serials[slot] = row{line.value, line.slope, c.sequence, c.owner.number, known[k]}, c.serial
}
