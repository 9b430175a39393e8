package replay

import "github.com/usher/usher/state"

// try is the allocations of one placement, which start, end and are evicted together.
type try struct {
	allocations []*state.Allocation
	start, end  int64
	evicted     bool
	// place is its index in the heap.
	place int
}

// tries is a heap with the first to end on top.
type tries []*try

func (t tries) Len() int           { return len(t) }
func (t tries) Less(i, j int) bool { return t[i].end < t[j].end }

func (t tries) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].place, t[j].place = i, j
}

func (t *tries) Push(x any) {
	x.(*try).place = len(*t)
	*t = append(*t, x.(*try))
}

func (t *tries) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}
