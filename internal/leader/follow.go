package leader

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

// followInterval is how often a follower looks for queues that have grown long, or short.
const followInterval = time.Second

// standbys holds a follower's, by queue.
type standbys struct {
	mu      sync.Mutex
	byQueue map[string]*standby
	// leading is set while no new ones are to start.
	leading bool
}

// Follow keeps the order of each long queue ready while the server does not lead, so that it can place
// as soon as it does. It returns once ctx is done and the plugins that it has launched are gone.
func (s *Server) Follow(ctx context.Context) {
	for alive := true; alive; alive = ctxtime.Sleep(ctx, followInterval) {
		view := s.store.View()
		s.standbys.dismiss(func(b *standby) bool {
			return closed(b.stopping) || closed(b.done) || 2*waitingIn(view, b.queue) < s.longFrom()
		})
		for row := range view.Queues() {
			s.standBy(view, row.Config.Name)
		}
	}
	s.standbys.dismiss(func(*standby) bool { return true })
}

func (s *Server) standBy(view *state.View, queue string) {
	all := &s.standbys
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.leading || all.byQueue[queue] != nil || !s.isLong(view, queue) {
		return
	}
	if b := s.startStandby(queue, nil); b != nil {
		all.byQueue[queue] = b
	}
}

func (s *Server) longFrom() int { return cmp.Or(s.options.LongQueue, longQueue) }

// isLong reports whether ranking a queue afresh would be a pause that people notice.
func (s *Server) isLong(view *state.View, queue string) bool {
	return view.QueuedJobs() >= s.longFrom() && waitingIn(view, queue) >= s.longFrom()
}

func waitingIn(view *state.View, queue string) (jobs int) {
	for tenant := range view.Tenants(queue) {
		jobs += int(tenant.Queued)
	}
	return jobs
}

func (all *standbys) setLeading(leading bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.leading = leading
}

// take returns nil if the queue has none.
func (all *standbys) take(queue string) *standby {
	all.mu.Lock()
	defer all.mu.Unlock()
	b := all.byQueue[queue]
	delete(all.byQueue, queue)
	return b
}

func (all *standbys) dismiss(unwanted func(*standby) bool) {
	var leaving []*standby
	all.mu.Lock()
	for queue, b := range all.byQueue {
		if unwanted(b) {
			leaving = append(leaving, b)
			delete(all.byQueue, queue)
		}
	}
	all.mu.Unlock()
	for _, b := range leaving {
		b.dismiss()
	}
}

// takeOver gives the loop the ranker of the queue's standby, if there is one that has kept up. The loop must have subscribed.
func (l *loop) takeOver(ctx context.Context) bool {
	b := l.leader.standbys.take(l.name)
	if b == nil {
		return false
	}
	b.unsubscribe()
	if closed(b.stopping) {
		b.end()
	}
	defer context.AfterFunc(ctx, b.end)()
	if !b.finish() {
		l.background.Go(b.close)
		return false
	}
	b.scheduler.TakeOver()
	l.use(ctx, b.ranker)
	l.observed = b.observed
	l.logger.Debug("taking over from the standby", "waiting", b.scheduler.Waiting())
	return true
}
