package appmaster

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
	"time"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// maxTombstones bounds the memory for finished allocations. An order that is
// repeated follows the first closely.
const maxTombstones = 200_000

// defaultRetention stands in for a handover that names no claim retention.
const defaultRetention = time.Hour

// roster indexes the tasks that have no outcome yet.
type roster struct {
	tasks map[string]*task
	// lines hold the tasks that wait for a container, and bound those that have one.
	lines []*line
	bound map[int64]*task
	// held is the sum of the bound tasks' sizes.
	held   size
	alarms alarms

	nodeTokens map[string]*protocol.Token

	retention  time.Duration
	finished   map[string]struct{}
	tombstones []tombstone
}

// line is the tasks that wait for one size of container, oldest first.
type line struct {
	size  size
	tasks list.List
}

type tombstone struct {
	id     string
	expiry time.Time
}

func newRoster(retention time.Duration) roster {
	return roster{
		tasks:      map[string]*task{},
		bound:      map[int64]*task{},
		nodeTokens: map[string]*protocol.Token{},
		retention:  cmp.Or(retention, defaultRetention),
		finished:   map[string]struct{}{},
	}
}

func (r *roster) knows(id string) bool {
	_, finished := r.finished[id]
	return finished || r.tasks[id] != nil
}

func (r *roster) lineFor(size size) int {
	return slices.IndexFunc(r.lines, func(l *line) bool { return l.size == size })
}

func (r *roster) enqueue(t *task) {
	i := r.lineFor(t.size)
	if i < 0 {
		i, r.lines = len(r.lines), append(r.lines, &line{size: t.size})
	}
	t.inLine = r.lines[i].tasks.PushBack(t)
}

func (r *roster) dequeue(t *task) {
	if t.inLine == nil {
		return
	}
	i := r.lineFor(t.size)
	r.lines[i].tasks.Remove(t.inLine)
	t.inLine = nil
	if r.lines[i].tasks.Len() == 0 {
		r.lines = slices.Delete(r.lines, i, i+1)
	}
}

func (r *roster) firstWaiting(size size) *task {
	if i := r.lineFor(size); i >= 0 {
		return r.lines[i].tasks.Front().Value.(*task)
	}
	return nil
}

func (r *roster) lastWaiting(size size) *task {
	if i := r.lineFor(size); i >= 0 {
		return r.lines[i].tasks.Back().Value.(*task)
	}
	return nil
}

func (r *roster) waitingTasks() (tasks []*task) {
	for _, line := range r.lines {
		for e := line.tasks.Front(); e != nil; e = e.Next() {
			tasks = append(tasks, e.Value.(*task))
		}
	}
	return tasks
}

// boundTasks is sorted, so that what is done with them repeats from run to run.
func (r *roster) boundTasks() []*task {
	return slices.SortedFunc(maps.Values(r.bound), func(a, b *task) int {
		return cmp.Compare(a.container.id.Id, b.container.id.Id)
	})
}

func (m *Master) bind(t *task, c *container) {
	m.dequeue(t)
	c.heartbeat, c.registration = m.heartbeats, m.registrations
	t.container, m.bound[c.id.Id] = c, t
	m.held = m.held.plus(t.size)
}

func (r *roster) unbind(t *task) {
	if t.container != nil && r.bound[t.container.id.Id] == t {
		delete(r.bound, t.container.id.Id)
		r.held = r.held.minus(t.size)
	}
}

// bury takes a finished task off the roster, and leaves a tombstone.
func (r *roster) bury(t *task, now time.Time) {
	delete(r.tasks, t.id)
	r.dequeue(t)
	r.alarms.set(t, time.Time{})
	r.unbind(t)

	r.finished[t.id] = struct{}{}
	r.tombstones = append(r.tombstones, tombstone{t.id, now.Add(r.retention)})
	for len(r.tombstones) > maxTombstones || r.tombstones[0].expiry.Before(now) {
		delete(r.finished, r.tombstones[0].id)
		r.tombstones = r.tombstones[1:]
	}
}

func (r *roster) keepNodeTokens(tokens []*protocol.NodeToken) {
	for _, token := range tokens {
		r.nodeTokens[token.Node.Address()] = token.Token
	}
}
