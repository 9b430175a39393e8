package scheduler

import (
	"container/heap"
	"slices"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// limit is one of a tenant's caps, or a parent's max_running, in a forecast. Budgets are left out.
type limit struct {
	state.Cap
	room int64
	// parked holds the turns that wait for it, and needs what each takes.
	parked turnHeap
	needs  map[int]int64
}

func limitOf(c state.Cap) *limit { return &limit{Cap: c, room: c.Most, needs: map[int]int64{}} }

// claimant is a job that has allocations in a forecast, or is to get some.
type claimant struct {
	// limits ends with parent, unless that is nil.
	limits []*limit
	parent *limit
	live   int32
}

// need counts jobs under a parent's limit.
func (c *claimant) need(of *limit, load state.Load) int64 {
	if of == c.parent {
		return int64(max(0, 1-c.live))
	}
	return of.Need(load)
}

// limits counts what runs in a forecast, and holds turns back as the broker would.
type limits struct {
	view      *state.View
	config    *state.QueueConfig
	sizeOf    func([]broker.Part) resource.Vector
	tenants   map[string][]*limit
	parents   map[state.JobID]*limit
	claimants map[uint64]*claimant
	// ready holds the turns that are not parked.
	ready turnHeap
}

func newLimits(view *state.View, config *state.QueueConfig, sizeOf func([]broker.Part) resource.Vector) limits {
	return limits{view: view, config: config, sizeOf: sizeOf, tenants: map[string][]*limit{}, parents: map[state.JobID]*limit{}, claimants: map[uint64]*claimant{}}
}

// limitsOf returns a tenant's own, and those of the tenants above it.
func (l *limits) limitsOf(tenant string) []*limit {
	found, known := l.tenants[tenant]
	if known {
		return found
	}
	policy := l.config.Policy(tenant)
	for c := range l.config.Caps(policy) {
		if c.Kind != state.CapBudget && c.Kind != state.CapGuarantee {
			found = append(found, limitOf(c))
		}
	}
	if policy.GetParent() != "" {
		found = append(found, l.limitsOf(policy.Parent)...)
	}
	l.tenants[tenant] = slices.Clip(found)
	return l.tenants[tenant]
}

func (l *limits) claimantOf(serial uint64, parent state.JobID, tenant string) *claimant {
	if c := l.claimants[serial]; c != nil {
		return c
	}
	c := &claimant{limits: l.limitsOf(tenant)}
	if c.parent = l.limitOfParent(parent); c.parent != nil {
		c.limits = append(c.limits, c.parent)
	}
	l.claimants[serial] = c
	return c
}

// limitOfParent returns nil if there is none.
func (l *limits) limitOfParent(parent state.JobID) *limit {
	found, known := l.parents[parent]
	if !known {
		if most := l.view.Job(parent.Namespace, parent.ID).GetSpec().GetMaxRunning(); most > 0 {
			found = limitOf(state.Cap{Most: int64(most)})
		}
		l.parents[parent] = found
	}
	return found
}

func (l *limits) claimantAt(place broker.Place) *claimant {
	return l.claimantOf(place.Serial(), place.Parent(), place.Tenant())
}

// count notes that one of a job's allocations starts or, with -1, ends.
func (l *limits) count(c *claimant, load state.Load, change int32) {
	c.live += min(0, change)
	for _, m := range c.limits {
		m.room -= int64(change) * c.need(m, load)
		l.unpark(m)
	}
	c.live += max(0, change)
}

// turnOf returns a job's claimant, and the load of its next placement.
func (l *limits) turnOf(place broker.Place) (*claimant, state.Load) {
	c, load := l.claimantAt(place), place.Load()
	if parts, _ := place.Demand(); c.limits != nil {
		load.Size = l.sizeOf(parts)
	}
	return c, load
}

// binding returns the limit that keeps a job from its next placement, or nil.
func (l *limits) binding(place broker.Place) *limit {
	c, load := l.turnOf(place)
	for _, m := range c.limits {
		if c.need(m, load) > max(0, m.room) {
			return m
		}
	}
	return nil
}

// crowds is broker.Candidate.Crowds in the forecast.
func (l *limits) crowds(place, other broker.Place) bool {
	a, load := l.turnOf(place)
	b, otherLoad := l.turnOf(other)
	return slices.ContainsFunc(a.limits, func(m *limit) bool {
		mine, theirs := a.need(m, load), b.need(m, otherLoad)
		return mine > 0 && theirs > 0 && mine+theirs > m.room && slices.Contains(b.limits, m)
	})
}

// park sets the first ready turn aside, if a limit binds it.
func (l *limits) park(turn int, place broker.Place) bool {
	bound := l.binding(place)
	if bound == nil {
		return false
	}
	c, load := l.turnOf(place)
	heap.Pop(&l.ready)
	heap.Push(&bound.parked, turn)
	bound.needs[turn] = c.need(bound, load)
	// Another of its limits may have woken it, and must now wake the next.
	for _, m := range c.limits {
		l.unpark(m)
	}
	return true
}

func (l *limits) unpark(from *limit) {
	if len(from.parked) > 0 && from.needs[from.parked[0]] <= from.room {
		heap.Push(&l.ready, heap.Pop(&from.parked))
	}
}

// turnHeap is a heap of places in an order, first on top.
type turnHeap []int

func (h turnHeap) Len() int           { return len(h) }
func (h turnHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h turnHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *turnHeap) Push(item any)     { *h = append(*h, item.(int)) }

func (h *turnHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
