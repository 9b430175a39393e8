package broker

import "slices"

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
	cards   *[pageSize]card
	elapsed int64
	levels  []levelView
	states  []lotState
}

// lotState is a profile at a snapshot's instant.
type lotState struct {
	// points are those of its expected run time.
	points int64
	// idle says that it could not start even if all that runs had ended.
	blocked, idle bool
}

func (s *Snapshot) sheets(yield func(*sheet) bool) {
	at := sheet{levels: s.levels}
	for _, p := range s.pages {
		at.summary, at.cards = p.summarize(s.formula, s.now), p.cards
		at.elapsed, at.states = s.now-at.from, append(at.states[:0], lotState{})
		for _, g := range at.lots[1:] {
			id := g.classID()
			barrier, stalled := s.barrier(id), g.held || g.awaiting || g.readyAt > s.now
			is := lotState{points: s.runTimePoints(g.kind), idle: stalled || s.obstacles[g.shape.Footprint] != "" || barrier != nil && barrier.stuck}
			is.blocked = is.idle || barrier != nil || s.families[id.family].full
			at.states = append(at.states, is)
		}
		if !yield(&at) {
			return
		}
	}
}

// place leaves out the card.
func (s *sheet) place(r *row) Place {
	t, g := &s.levels[r.owner], &s.states[r.lot]
	return Place{rank: rank{r.value + r.slope*s.elapsed + t.points + g.points, r.sequence}, blocked: g.blocked}
}

// places yields every waiting job, in no order.
func (s *Snapshot) places(yield func(Place) bool) {
	for sheet := range s.sheets {
		for slot := range sheet.rows {
			if r := &sheet.rows[slot]; r.lot != 0 {
				p := sheet.place(r)
				if p.card = &sheet.cards[slot]; !yield(p) {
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

// Ahead returns, by score, the jobs that outrank one and that only a lack of room, on the nodes or under a cap, holds back. It gives up past a limit.
func (s *Snapshot) Ahead(of Place, limit int) (ahead []Place, ok bool) {
	for sheet := range s.sheets {
		for slot := range sheet.rows {
			if r := &sheet.rows[slot]; r.lot != 0 && !sheet.states[r.lot].idle {
				if p := sheet.place(r); p.rank.before(of.rank) {
					ahead = append(ahead, Place{card: &sheet.cards[slot], rank: p.rank})
				}
			}
		}
		if len(ahead) > limit {
			return nil, false
		}
	}
	return sorted(ahead), true
}

// Locate returns the place of the job of that serial and its position, from 1,
// or 0 if it does not wait. It counts the jobs ahead, and sorts none.
func (s *Snapshot) Locate(serial uint64) (place Place, position int) {
	for _, p := range s.pages {
		if slot := slices.Index(p.summarize(s.formula, s.now).serials[:], serial); slot >= 0 && p.cards[slot].profile != nil {
			place = s.place(&p.cards[slot])
			return place, s.countAhead(place) + 1
		}
	}
	return Place{}, 0
}

func (s *Snapshot) countAhead(of Place) (ahead int) {
	for sheet := range s.sheets {
		for slot := range sheet.rows {
			if r := &sheet.rows[slot]; r.lot != 0 {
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
