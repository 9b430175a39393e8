package broker

import (
	"container/heap"

	"github.com/usher/usher/state"
)

// timers is a heap of the entries that time alone will change, soonest first.
type timers []*entry

func (t *timers) set(e *entry, wakeAt int64) {
	e.wakeAt = wakeAt
	switch {
	case e.timer >= 0 && wakeAt == state.Never:
		heap.Remove(t, int(e.timer))
	case e.timer >= 0:
		heap.Fix(t, int(e.timer))
	case wakeAt != state.Never:
		heap.Push(t, e)
	}
}

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].wakeAt < t[j].wakeAt }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].timer, t[j].timer = int32(i), int32(j)
}

func (t *timers) Push(item any) {
	e := item.(*entry)
	e.timer = int32(len(*t))
	*t = append(*t, e)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	e := (*t)[last]
	(*t)[last], *t, e.timer = nil, (*t)[:last], -1
	return e
}
