package broker

import (
	"math"
	"slices"
)

// before is the order of a listing: the candidates first, then the rest.
func (p Place) before(other Place) bool {
	return p.blocked == other.blocked && p.rank.before(other.rank) || !p.blocked && other.blocked
}

func sorted(places []Place) []Place {
	slices.SortFunc(places, func(a, b Place) int {
		if a.before(b) {
			return -1
		}
		return 1
	})
	return places
}

// sheet is a page as it stands at a snapshot's instant.
type sheet struct {
	*summary
	cards   *[pageSize]*card
	elapsed int64
	tenants []tenantView
	// needs holds, for each kind, the room that its tenant must offer.
	needs []int64
}

func (s *Snapshot) sheets(yield func(*sheet) bool) {
	at := sheet{tenants: s.tenants}
	for _, p := range s.pages {
		at.summary, at.cards = p.summarize(s.formula, s.now), &p.cards
		at.elapsed, at.needs = s.now-at.from, append(at.needs[:0], 0)
		for _, k := range at.kinds[1:] {
			need := int64(k.footprint.Members)
			if k.stalled || s.obstacles[k.footprint] != "" || s.fullFamilies[k.family] > 0 {
				need = math.MaxInt64
			}
			at.needs = append(at.needs, need)
		}
		if !yield(&at) {
			return
		}
	}
}

// place leaves out the card.
func (s *sheet) place(r *row) Place {
	t := &s.tenants[r.tenant]
	return Place{rank: rank{r.value + r.slope*s.elapsed + t.points, r.sequence}, blocked: s.needs[r.kind] > t.offers}
}

// places yields every waiting job, in no order.
func (s *Snapshot) places(yield func(Place) bool) {
	for sheet := range s.sheets {
		for slot := range sheet.rows {
			if r := &sheet.rows[slot]; r.kind != 0 {
				p := sheet.place(r)
				if p.card = sheet.cards[slot]; !yield(p) {
					return
				}
			}
		}
	}
}

// Rank scores and sorts every waiting job: the candidates first, then the rest.
func (s *Snapshot) Rank() []Place {
	return sorted(slices.AppendSeq(make([]Place, 0, s.size), s.places))
}

// Ahead returns the start of what Rank would, up to a place and without it.
func (s *Snapshot) Ahead(of Place) (ahead []Place) {
	for p := range s.places {
		if p.before(of) {
			ahead = append(ahead, p)
		}
	}
	return sorted(ahead)
}

// Locate returns the place of the job of that serial and its position, from 1,
// or 0 if it does not wait. It counts the jobs ahead, and sorts none.
func (s *Snapshot) Locate(serial uint64) (place Place, position int) {
	for _, p := range s.pages {
		if slot := slices.Index(p.summarize(s.formula, s.now).serials[:], serial); slot >= 0 && p.cards[slot] != nil {
			place = s.place(p.cards[slot])
			return place, s.countAhead(place) + 1
		}
	}
	return Place{}, 0
}

func (s *Snapshot) countAhead(of Place) (ahead int) {
	for sheet := range s.sheets {
		for slot := range sheet.rows {
			if r := &sheet.rows[slot]; r.kind != 0 {
				ahead += beats(sheet.place(r), of)
			}
		}
	}
	return ahead
}

// beats is before as a number. Half of all jobs are ahead, in no pattern, so it avoids branching on that.
func beats(p, other Place) (one int) {
	if p.rank.score > other.rank.score {
		one = 1
	}
	if p.blocked != other.blocked || p.rank.score == other.rank.score {
		if one = 0; p.before(other) {
			return 1
		}
	}
	return one
}
