package appmaster

import (
	"container/heap"
	"time"
)

// alarms is a heap of the tasks that need attention at some time.
type alarms []*task

// set replaces the task's alarm. The zero time clears it.
func (a *alarms) set(t *task, at time.Time) {
	if !t.alarm.IsZero() {
		heap.Remove(a, t.alarmIndex)
	}
	if t.alarm = at; !at.IsZero() {
		heap.Push(a, t)
	}
}

func (a alarms) next() time.Time {
	if len(a) == 0 {
		return time.Time{}
	}
	return a[0].alarm
}

// due clears an alarm that has rung, and returns its task.
func (a *alarms) due(now time.Time) *task {
	if len(*a) == 0 || a.next().After(now) {
		return nil
	}
	t := (*a)[0]
	a.set(t, time.Time{})
	return t
}

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].alarm.Before(a[j].alarm) }

func (a alarms) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].alarmIndex, a[j].alarmIndex = i, j
}

func (a *alarms) Push(x any) {
	x.(*task).alarmIndex = len(*a)
	*a = append(*a, x.(*task))
}

func (a *alarms) Pop() any {
	last := len(*a) - 1
	t := (*a)[last]
	(*a)[last], *a = nil, (*a)[:last]
	return t
}
