package sim

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

type eventKind int

// Events are stored, so these numbers must not change.
const (
	schedulerPass eventKind = iota
	processEnds
	processKilled
	sweepContainers
	checkLiveness
	rollKey
	nodeExpires
	nodeReturns
	nodeRejoins
	managerReturns

	// From here on, faults.
	nodeFails
	managerFails
	preemption
)

// event is something that will happen to the container, node or application numbered Subject.
type event struct {
	At      time.Time
	Kind    eventKind
	Subject int64
	// Epoch is that of the ResourceManager that planned it.
	Epoch int64
}

// agenda is a heap of events.
type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)   { *a = append(*a, x.(event)) }

func (a agenda) Less(i, j int) bool {
	return cmp.Or(a[i].At.Compare(a[j].At), cmp.Compare(a[i].Subject, a[j].Subject)) < 0
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (c *Cluster) plan(after time.Duration, kind eventKind, subject int64) {
	heap.Push(&c.Agenda, event{At: c.Now.Add(after), Kind: kind, Subject: subject, Epoch: c.Epoch})
}

// Advance lets the time pass until now. Time never runs backwards.
func (c *Cluster) Advance(now time.Time) {
	for len(c.Agenda) > 0 && !c.Agenda[0].At.After(now) {
		e := heap.Pop(&c.Agenda).(event)
		c.Now = e.At
		c.happen(e)
	}
	if now.After(c.Now) {
		c.Now = now
	}
}

func (c *Cluster) happen(e event) {
	// What a ResourceManager meant to do dies with it.
	remembered := e.Epoch == c.Epoch && !c.Down
	switch e.Kind {
	case schedulerPass:
		c.pass()
	case processEnds:
		if container := c.Containers[e.Subject]; container != nil {
			c.endProcess(container, container.Exit, container.Diagnostics)
		}
	case processKilled:
		if container := c.Containers[e.Subject]; container != nil && remembered {
			c.endProcess(container, protocol.ExitKilledByManager, "Container killed by the ResourceManager.")
		}
	case sweepContainers:
		c.sweep()
	case checkLiveness:
		c.checkLiveness(c.application(int32(e.Subject)))
	case rollKey:
		c.Key, c.OldKeyUntil = c.Key+1, c.Now.Add(c.Config.Expiry*3/2)
		c.plan(c.Config.KeyLife, rollKey, 0)
	case nodeExpires:
		c.expireNode(int(e.Subject))
	case nodeReturns:
		c.Nodes[e.Subject].Down = false
		c.rejoin(int(e.Subject))
	case nodeRejoins:
		c.rejoin(int(e.Subject))
	case managerReturns:
		c.startManager()
	default:
		c.strike(e.Kind)
	}
}
