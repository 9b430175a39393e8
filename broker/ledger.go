package broker

import (
	"slices"
	"sync/atomic"
)

const pageSize = 512

// ledger holds every entry's card in pages that are copied on write, so that a
// snapshot of a million jobs costs two thousand pointers and holds up no decision.
type ledger struct {
	pages []*page
	free  []int32
	// edition rises with each snapshot. Pages of an earlier one are shared.
	edition uint32
}

type page struct {
	edition uint32
	// cards lies apart, since it exactly fills a size of Go's allocator.
	cards *[pageSize]card
	// Until it has a summary of its own, it may have one that is right but for the changed slots.
	summary, inherited atomic.Pointer[summary]
	changed            slotSet
}

func (p *page) copy(edition uint32) *page {
	next := &page{edition: edition, cards: new(*p.cards)}
	inherited := p.summary.Load()
	if inherited == nil {
		inherited, next.changed = p.inherited.Load(), p.changed
	}
	next.inherited.Store(inherited)
	return next
}

func (l *ledger) size() int { return len(l.pages) * pageSize }

func (l *ledger) open() int32 {
	if len(l.free) == 0 {
		for i := range pageSize {
			l.free = append(l.free, int32(l.size()+pageSize-1-i))
		}
		l.pages = append(l.pages, &page{edition: l.edition, cards: new([pageSize]card)})
	}
	slot := l.free[len(l.free)-1]
	l.free = l.free[:len(l.free)-1]
	return slot
}

// card is for reading only.
func (l *ledger) card(slot int32) *card { return &l.pages[slot/pageSize].cards[slot%pageSize] }

// edit returns a card that no snapshot has.
func (l *ledger) edit(slot int32) *card {
	p := l.pages[slot/pageSize]
	if p.edition != l.edition {
		p = p.copy(l.edition)
		l.pages[slot/pageSize] = p
	}
	p.changed.add(slot % pageSize)
	return &p.cards[slot%pageSize]
}

func (l *ledger) close(slot int32) {
	*l.edit(slot) = card{}
	l.free = append(l.free, slot)
}

func (l *ledger) snapshot() []*page {
	l.edition++
	return slices.Clone(l.pages)
}

// cardsOf yields the cards of some pages that are in use.
func cardsOf(pages []*page) func(yield func(*card) bool) {
	return func(yield func(*card) bool) {
		for _, p := range pages {
			for slot := range p.cards {
				if c := &p.cards[slot]; c.profile != nil && !yield(c) {
					return
				}
			}
		}
	}
}
