package broker

import (
	"container/heap"

	"github.com/usher/usher/state"
)

// timers is a heap of the entries that time alone will change, soonest first.
type timers []timer

type timer struct {
	entry  *entry
	wakeAt int64
}

func (t *timers) set(e *entry, wakeAt int64) {
	switch {
	case e.timer >= 0 && wakeAt == state.Never:
		heap.Remove(t, int(e.timer))
	case e.timer >= 0:
		(*t)[e.timer].wakeAt = wakeAt
		heap.Fix(t, int(e.timer))
	case wakeAt != state.Never:
		heap.Push(t, timer{e, wakeAt})
	}
}

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].wakeAt < t[j].wakeAt }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].entry.timer, t[j].entry.timer = int32(i), int32(j)
}

func (t *timers) Push(item any) {
	added := item.(timer)
	added.entry.timer = int32(len(*t))
	*t = append(*t, added)
}

// Pop returns the entry.
func (t *timers) Pop() any {
	last := len(*t) - 1
	e := (*t)[last].entry
	(*t)[last], *t, e.timer = timer{}, (*t)[:last], -1
	return e
}
