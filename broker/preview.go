package broker

import (
	"iter"
	"slices"
	"sort"

	"github.com/usher/usher/state"
)

// Move is how a job would stand under other weights.
type Move struct {
	// Place is the job as it stands now, and From its position, from 1.
	Place Place
	From  int
	// Score is what it would have.
	Score Score
}

// Preview returns the first count jobs, in order, as they would stand if the
// named weights had other multipliers. No plugin need be asked, since a curve
// does not depend on its multiplier. It passes over the jobs twice, and sorts none.
func (s *Snapshot) Preview(multipliers map[string]float64, count int) []Move {
	trial := s.reweighed(multipliers)
	best := trial.first(count)
	places := make([]Place, len(best))
	for i, p := range best {
		places[i] = s.place(p.card)
	}
	moves := make([]Move, len(best))
	for i, position := range s.positions(places) {
		moves[i] = Move{Place: places[i], From: position, Score: trial.Score(best[i])}
	}
	return moves
}

func (s *Snapshot) reweighed(multipliers map[string]float64) *Snapshot {
	trial := *s
	trial.formula = slices.Clone(s.formula)
	for i, w := range s.formula {
		if multiplier, given := multipliers[w.Name]; given {
			trial.formula[i].Weight = &state.Weight{Name: w.Name, Plugin: w.Plugin, Weight: multiplier}
		}
	}
	trial.levels = slices.Clone(s.levels)
	trial.sumPoints()
	return &trial
}

// rescored is places from the cards, which leaves the pages their summaries under the weights in force.
func (s *Snapshot) rescored() iter.Seq[Place] {
	return func(yield func(Place) bool) {
		for c := range cardsOf(s.pages) {
			if !yield(s.place(c)) {
				return
			}
		}
	}
}

// slotAmong returns how many of some sorted places the job does not come before.
func (p Place) slotAmong(sorted []Place) int {
	// In a long queue, nearly every job comes after them all.
	if len(sorted) == 0 || !p.before(sorted[len(sorted)-1]) {
		return len(sorted)
	}
	return sort.Search(len(sorted), func(i int) bool { return p.before(sorted[i]) })
}

// first returns the start of what Rank would.
func (s *Snapshot) first(count int) []Place {
	var best []Place
	for p := range s.rescored() {
		if slot := p.slotAmong(best); slot < count {
			best = slices.Insert(best[:min(len(best), count-1)], slot, p)
		}
	}
	return best
}

// positions returns where Rank would put each of a few jobs, from 1.
func (s *Snapshot) positions(few []Place) []int {
	var sorted []Place
	for _, p := range few {
		sorted = slices.Insert(sorted, p.slotAmong(sorted), p)
	}
	// ahead[i] counts the jobs that come before sorted[i].
	ahead := make([]int, len(sorted)+1)
	for p := range s.places {
		ahead[p.slotAmong(sorted)]++
	}
	for i := 1; i < len(ahead); i++ {
		ahead[i] += ahead[i-1]
	}
	positions := make([]int, len(few))
	for i, p := range few {
		positions[i] = ahead[p.slotAmong(sorted)-1] + 1
	}
	return positions
}
