package scheduler

import (
	"cmp"
	"slices"

	"github.com/usher/usher/state/resource"
)

// coverSteps bounds the search for a better set than the greedy one. It is exact among about ten tasks.
const coverSteps = 1024

// option is a victim as one node sees it.
type option struct {
	*victim
	// frees is what it holds there, and worth the part of the lack that this makes up.
	frees       resource.Vector
	cost, worth float64
}

// cost is the work that is lost. To a patient selection, a millisecond's wait outweighs any of that.
func (x *selection) cost(v *victim) float64 {
	const wait = 1e24
	return v.loss + wait*float64(max(0, v.since+x.s.queue.Config.Preemption.MinRuntimeMs-x.now))
}

// optionsOn returns the victims among some holdings that cost less than a bar, the best value first.
func (x *selection) optionsOn(n *node, holdings []*holding, lack resource.Vector, bar float64) (options []option) {
	minRuntime, gangs := x.s.queue.Config.Preemption.MinRuntimeMs, map[*victim]int{}
	for _, h := range holdings {
		age := x.now - h.row.Since()
		if !x.patient && age < minRuntime || float64(h.row.Price())*float64(age) >= bar || x.departs(h) {
			continue
		}
		v, frees := x.victimOf(h), h.size
		if v == nil || v.chosen || !x.patient && v.since+minRuntime > x.now || x.cost(v) >= bar || !v.affordable() {
			continue
		}
		if n == x.pool {
			frees = h.pooled.size
		}
		if at, known := gangs[v]; known {
			options[at].frees = options[at].frees.Plus(frees)
			continue
		} else if len(v.members) > 1 {
			gangs[v] = len(options)
		}
		options = append(options, option{victim: v, frees: frees, cost: x.cost(v)})
	}
	for i := range options {
		o := &options[i]
		lack.Zip(o.frees, func(lacking, freed int64) int64 {
			o.worth += float64(min(lacking, freed)) / float64(max(1, lacking))
			return 0
		})
	}
	slices.SortFunc(options, func(a, b option) int {
		return cmp.Or(cmp.Compare(a.cost/a.worth, b.cost/b.worth), cmp.Compare(b.members[0].row.Sequence, a.members[0].row.Sequence))
	})
	return options
}

// cover returns the victims among some holdings whose going makes a node's room enough at the least cost, if that is below a bar.
func (x *selection) cover(n *node, holdings []*holding, size resource.Vector, enough func(resource.Vector) bool, bar float64) (best []*victim, cost float64, ok bool) {
	room := x.room(n)
	if enough(room) {
		return nil, 0, true
	}
	options := x.optionsOn(n, holdings, room.Lacks(size), bar)
	// Depth first, taking each option before leaving it out, so the first set found is the greedy one.
	var set []*victim
	steps := len(options) + coverSteps
	var extend func(from int, room resource.Vector, cost float64)
	extend = func(from int, room resource.Vector, cost float64) {
		if enough(room) {
			best, bar, ok = slices.Clone(set), cost, true
			return
		}
		lack := room.Lacks(size)
		for i := from; i < len(options) && steps > 0; i++ {
			o := &options[i]
			// With no lack left, it is a device of the right model that is missing.
			helps := !lack.Min(o.frees).IsZero() || lack.IsZero()
			if steps--; helps && cost+o.cost < bar && o.affordable() {
				o.setChosen(true)
				set = append(set, o.victim)
				extend(i+1, room.Plus(o.frees), cost+o.cost)
				set = set[:len(set)-1]
				o.setChosen(false)
			}
		}
	}
	extend(0, room, 0)
	return best, bar, ok
}
