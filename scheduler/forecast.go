package scheduler

import (
	"cmp"
	"container/heap"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// forecast is a copy of the timeline on which time can be moved on.
type forecast struct {
	*timeline
	limits
	// likely has every job run as long as expected, and not to its limit.
	likely bool
	ending endings
}

// forecast takes what runs from a view.
func (s *Snapshot) forecast(view *state.View, likely bool) *forecast {
	f := &forecast{timeline: newTimeline(s.At), likely: likely}
	f.limits = newLimits(view, s.Queue.Config, f.quotaSize)
	capacity := Capacity{Rounding: &s.rounding}
	for _, n := range s.nodes {
		capacity.Nodes = append(capacity.Nodes, *n.Node)
	}
	f.update(capacity)
	f.configure(s.Queue.Config)
	f.setDrains(s.Queue)
	f.refusals = s.refusals
	for a := range view.LiveAllocations(s.Queue.Config.Name) {
		duration := cmp.Or(a.TimeLimitMs, state.Never)
		if likely {
			duration = view.ExpectedRun(a, s.At)
		}
		endsAt := after(a.Since(), duration)
		if a.Eviction != nil {
			endsAt = min(endsAt, a.Eviction.EvictedAt+a.Eviction.GraceMs)
		}
		f.holdings[a.Id] = f.holdingOf(a, endsAt, nil)
		f.run(f.holdings[a.Id], f.claimantOf(a.JobSerial, state.JobID{Namespace: a.Namespace, ID: a.ParentId}, a.Tenant), a.Load())
	}
	return f
}

func (f *forecast) start(c *claimant, pinned bool, d demand, seats []seat) {
	pooled := pooledBy(d.parts)
	for _, s := range seats {
		load := state.Load{Allocations: 1, Size: state.InCores(s.size, s.CoreMHz).Plus(pooled), Pinned: pinned}
		f.run(f.withPooled(&holding{node: s.node, size: s.size, endsAt: after(f.now, d.duration)}, pooled), c, load)
		pooled = resource.Vector{} // They all end together, so the first holds it for all.
	}
}

func (f *forecast) run(h *holding, c *claimant, load state.Load) {
	f.hold(h)
	f.count(c, load, +1)
	heap.Push(&f.ending, ending{h, c, load})
}

// advance moves time on to the next end that is known, of a job or a drain, if there is one.
func (f *forecast) advance() bool {
	next := f.drains.nextEnd(f.now)
	if len(f.ending) > 0 {
		next = min(next, f.ending[0].endsAt)
	}
	if next == state.Never {
		return false
	}
	f.now = max(f.now, next)
	for len(f.ending) > 0 && f.ending[0].endsAt <= f.now {
		ended := heap.Pop(&f.ending).(ending)
		f.drop(ended.holding)
		f.count(ended.claimant, ended.load, -1)
	}
	return true
}

// Unplaceable returns, for each of a job's groups, how many of the allocations that it has left would find no room
// now, whatever its rank. Those of its own that the view is stopping count as gone.
func (s *Snapshot) Unplaceable(view *state.View, job *state.Job) []int32 {
	f := s.forecast(view, false)
	for allocation := range view.JobAllocations(job) {
		if allocation.StopReason != "" {
			f.release(allocation.Id)
		}
	}
	left := make([]int32, len(job.Spec.Groups))
	for i, group := range job.Spec.Groups {
		one := demand{[]broker.Part{broker.PartOf(group, 1)}, state.Never, cmp.Or(s.Queue.Config.TimeLimit(group), state.Never)}
		for left[i] = job.Unplaced(i); left[i] > 0; left[i]-- {
			seats := f.fit(one)
			if seats == nil {
				break
			}
			f.start(f.claimantOf(job.Serial, state.JobID{Namespace: job.Namespace, ID: job.ParentId}, ""), false, one, seats)
		}
	}
	return left
}

type ending struct {
	*holding
	claimant *claimant
	load     state.Load
}

// endings is a heap, soonest end first.
type endings []ending

func (e endings) Len() int           { return len(e) }
func (e endings) Less(i, j int) bool { return e[i].endsAt < e[j].endsAt }
func (e endings) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *endings) Push(item any)     { *e = append(*e, item.(ending)) }

func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
