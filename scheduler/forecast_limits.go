package scheduler

import (
	"container/heap"
	"math"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// limit is a tenant's max_running or a parent's, in a forecast.
type limit struct {
	room int32
	// parked holds the turns that wait for it.
	parked turnHeap
}

// claimant is a job that has allocations in a forecast, or is to get some.
type claimant struct {
	tenant, parent *limit
	live           int32
}

// limits counts what runs in a forecast, and holds turns back as the broker would.
type limits struct {
	view      *state.View
	config    *state.QueueConfig
	tenants   map[string]*limit
	parents   map[state.JobID]*limit
	claimants map[uint64]*claimant
	// ready holds the turns that are not parked.
	ready turnHeap
}

func newLimits(view *state.View, config *state.QueueConfig) limits {
	return limits{view: view, config: config, tenants: map[string]*limit{}, parents: map[state.JobID]*limit{}, claimants: map[uint64]*claimant{}}
}

func limitOf(most int32) *limit {
	if most == 0 {
		most = math.MaxInt32
	}
	return &limit{room: most}
}

// claimantOf needs only a job's serial, namespace and parent.
func (l *limits) claimantOf(job *state.Job, tenant string) *claimant {
	if c := l.claimants[job.Serial]; c != nil {
		return c
	}
	if l.tenants[tenant] == nil {
		l.tenants[tenant] = limitOf(l.config.Policy(tenant).GetMaxRunning())
	}
	parent := state.JobID{Namespace: job.Namespace, ID: job.ParentId}
	if l.parents[parent] == nil {
		l.parents[parent] = limitOf(l.view.Job(parent.Namespace, parent.ID).GetSpec().GetMaxRunning())
	}
	l.claimants[job.Serial] = &claimant{tenant: l.tenants[tenant], parent: l.parents[parent]}
	return l.claimants[job.Serial]
}

// count notes that one of a job's allocations starts or, with -1, ends. A parent's limit counts jobs.
func (l *limits) count(c *claimant, change int32) {
	c.tenant.room -= change
	if c.live == 0 || c.live+change == 0 {
		c.parent.room -= change
	}
	c.live += change
	l.unpark(c.tenant)
	l.unpark(c.parent)
}

// binding returns the limit that keeps a job from its next placement, or nil.
func (l *limits) binding(place broker.Place) *limit {
	switch c := l.claimantOf(place.Job(), place.Tenant()); {
	case place.Members() > c.tenant.room:
		return c.tenant
	case c.live == 0 && c.parent.room <= 0:
		return c.parent
	}
	return nil
}

// crowds is broker.Candidate.Crowds in the forecast.
func (l *limits) crowds(place, other broker.Place) bool {
	a, b := l.claimantOf(place.Job(), place.Tenant()), l.claimantOf(other.Job(), other.Tenant())
	return a.tenant == b.tenant && place.Members()+other.Members() > a.tenant.room ||
		a.parent == b.parent && a.live+b.live == 0 && a.parent.room < 2
}

// park sets the first ready turn aside, if a limit binds it.
func (l *limits) park(turn int, place broker.Place) bool {
	bound := l.binding(place)
	if bound == nil {
		return false
	}
	heap.Pop(&l.ready)
	heap.Push(&bound.parked, turn)
	// Its other limit may have woken it, and must now wake the next.
	if c := l.claimantOf(place.Job(), place.Tenant()); bound == c.tenant {
		l.unpark(c.parent)
	} else {
		l.unpark(c.tenant)
	}
	return true
}

func (l *limits) unpark(from *limit) {
	if from.room > 0 && len(from.parked) > 0 {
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
