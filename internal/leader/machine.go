package leader

import (
	"slices"
	"sync"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// machine hands the server's own machine out once, however many queues run their tasks on it.
type machine struct {
	// mu is held while a queue plans, so that no two take the same room.
	mu     sync.Mutex
	shares scheduler.Machine
	wakers map[string]func()
}

// usesMachine goes by the config, since a new leader must know it before the allocator has reported.
func usesMachine(queue *state.QueueConfig) bool { return queue.GetAllocator().GetName() == "local" }

// plan has a queue's scheduler plan within what the other queues leave it. wake is called when that may have grown.
func (m *machine) plan(view *state.View, s *scheduler.Scheduler, now int64, wake func()) *state.Plan {
	name := s.Config().Name
	var users []string
	for row := range view.Queues() {
		if usesMachine(row.Config) {
			users = append(users, row.Config.Name)
		}
	}
	if !usesMachine(s.Config()) || !slices.Contains(users, name) {
		m.leave(name)
		return s.Plan(now)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wakers == nil {
		m.wakers = map[string]func(){}
	}
	m.wakers[name] = wake
	plan, changed := m.shares.Plan(s, users, now)
	if changed {
		m.wakeOthers(name)
	}
	return plan
}

func (m *machine) leave(queue string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wakers[queue] != nil {
		delete(m.wakers, queue)
		m.shares.Leave(queue)
		m.wakeOthers(queue)
	}
}

func (m *machine) wakeOthers(queue string) {
	for _, name := range m.shares.Waiting() {
		if name != queue {
			m.wakers[name]()
		}
	}
}
