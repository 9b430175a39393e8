package scheduler

import (
	"container/heap"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
)

// forecast is a copy of the timeline on which time can be moved on, with every job running to its limit.
type forecast struct {
	*timeline
	ending endings
}

// forecast takes what runs from a view.
func (s *Snapshot) forecast(view *state.View) *forecast {
	f := &forecast{timeline: newTimeline(s.At)}
	capacity := Capacity{Rounding: &s.rounding}
	for _, n := range s.nodes {
		capacity.Nodes = append(capacity.Nodes, *n.Node)
	}
	f.update(capacity)
	f.refusals = s.refusals
	for allocation := range view.LiveAllocations(s.Queue.Config.Name) {
		f.observe(allocation)
	}
	for _, h := range f.holdings {
		heap.Push(&f.ending, h)
	}
	return f
}

func (f *forecast) start(d demand, nodes []*node) {
	for n, size := range f.members(d.parts, nodes) {
		h := &holding{n, size, after(f.now, d.timeLimit)}
		f.hold(h)
		heap.Push(&f.ending, h)
	}
}

// advance moves time on to the next end that is known, if there is one.
func (f *forecast) advance() bool {
	if len(f.ending) == 0 || f.ending[0].endsAt == state.Never {
		return false
	}
	f.now = max(f.now, f.ending[0].endsAt)
	for len(f.ending) > 0 && f.ending[0].endsAt <= f.now {
		f.drop(heap.Pop(&f.ending).(*holding))
	}
	return true
}

// Unplaceable returns, for each of a job's groups, how many of the allocations that it has left would find no room
// now, whatever its rank. Those of its own that the view is stopping count as gone.
func (s *Snapshot) Unplaceable(view *state.View, job *state.Job) []int32 {
	f := s.forecast(view)
	for allocation := range view.JobAllocations(job) {
		if allocation.StopReason != "" {
			f.release(allocation.Id)
		}
	}
	left := make([]int32, len(job.Spec.Groups))
	for i, group := range job.Spec.Groups {
		one := demand{[]broker.Part{broker.PartOf(group, 1)}, state.Never}
		for left[i] = job.Unplaced(i); left[i] > 0; left[i]-- {
			nodes := f.fit(one)
			if nodes == nil {
				break
			}
			f.start(one, nodes)
		}
	}
	return left
}

// endings is a heap of holdings, soonest end first.
type endings []*holding

func (e endings) Len() int           { return len(e) }
func (e endings) Less(i, j int) bool { return e[i].endsAt < e[j].endsAt }
func (e endings) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *endings) Push(item any)     { *e = append(*e, item.(*holding)) }

func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
