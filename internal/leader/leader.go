package leader

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// leadership is all that a server has only while it leads. None of it is worth
// keeping: the next leader derives its own from the state.
type leadership struct {
	*Server
	// ended closes on stepping down.
	ended <-chan struct{}
	time  queueTime
	term  uint64
	// queues is replaced, never changed.
	queues  watched[map[string]*queue]
	machine machine
	// committing is held shared by each commit, so that one can have the log to itself.
	committing sync.RWMutex
}

// Lead does the leader's work until ctx is done, and returns once no plugin of
// it is left. The state must hold every entry of earlier terms.
func (s *Server) Lead(ctx context.Context, term uint64) {
	s.standbys.setLeading(true)
	defer s.standbys.setLeading(false)
	var reached int64
	// A restore pulls the state from under the loops, which then start afresh.
	for ctx.Err() == nil {
		reached = s.lead(ctx, term, reached)
	}
}

// lead returns the queue time at which it ended.
func (s *Server) lead(ctx context.Context, term uint64, reached int64) int64 {
	ctx, end := context.WithCancel(ctx)
	defer end()
	l := &leadership{
		Server: s, ended: ctx.Done(), term: term,
		time: startQueueTime(s.clock, max(reached, s.store.View().Header().AppliedAt)),
	}
	if err := l.establishIdentity(ctx); err != nil {
		if ctxtime.Sleep(ctx, retryDelay) {
			s.logger.Warn("cannot name the cluster yet", "error", err)
		}
		return l.time.now()
	}

	queuesChanged := make(chan struct{}, 1)
	view, unsubscribe := s.store.Subscribe(func(changes *state.Changes) {
		if changes.Restored {
			end()
		} else if len(changes.Queues) > 0 {
			wake.Nudge(queuesChanged)
		}
	})
	defer unsubscribe()

	var loops sync.WaitGroup
	loops.Go(func() { l.followQueues(ctx, queuesChanged) })
	loops.Go(func() { l.launchPeriodically(ctx) })
	loops.Go(func() { l.collectPeriodically(ctx) })
	loops.Go(func() { l.deliverNotifications(ctx) })
	loops.Go(func() { l.publishGauges(ctx) })
	s.leading.set(l)
	s.logger.Info("leading", "term", term, "epoch", view.Header().Epoch)
	<-ctx.Done()

	s.leading.set(nil)
	loops.Wait()
	return l.time.now()
}

// retryDelay spaces out attempts after a commit has failed.
const retryDelay = 100 * time.Millisecond

func (l *leadership) establishIdentity(ctx context.Context) error {
	if header := l.store.View().Header(); header.ClusterId != "" && header.Epoch > 0 {
		return nil
	}
	identity := &state.SetIdentity{ClusterId: uuid.NewString(), Epoch: 1}
	_, err := l.commit(ctx, &state.Command{Action: &state.Command_SetIdentity{SetIdentity: identity}})
	return err
}

func (l *leadership) fence(view *state.View) *allocator.Fence {
	return &allocator.Fence{Epoch: view.Header().Epoch, Term: l.term}
}

// followQueues keeps one queue running for each in the state. Each follows its own config.
func (l *leadership) followQueues(ctx context.Context, changed <-chan struct{}) {
	var all sync.WaitGroup
	defer all.Wait()
	exited := newMailbox[string]()
	for {
		running := map[string]*queue{}
		maps.Copy(running, l.queues.get())
		// A queue ends itself on being deleted, before another of its name can start.
		for _, name := range exited.take() {
			delete(running, name)
		}
		for row := range l.store.View().Queues() {
			if name := row.Config.Name; running[name] == nil {
				q := newQueue(l, name)
				running[name] = q
				all.Go(func() {
					q.run(ctx)
					exited.put(name)
				})
			}
		}
		l.queues.set(running)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-exited.filled:
		}
	}
}

// queue returns the running queue of that name, which may have only just been created.
func (s *Server) queue(ctx context.Context, name string) (*queue, error) {
	l, err := s.leadership(ctx)
	if err != nil {
		return nil, err
	}
	if s.options.Configured != nil && s.store.View().Queue(name) == nil {
		select {
		case <-s.options.Configured:
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	view := s.store.View()
	if _, err := view.FindQueue(name); err != nil && HasQueues(view) {
		return nil, err
	} else if err != nil {
		return nil, refuse(state.ErrNotFound, "queue %q not found: %s", name, NoQueueAdvice)
	}
	q := l.queues.await(ctx, patience, func(queues map[string]*queue) bool { return queues[name] != nil })[name]
	if q == nil {
		return nil, l.interruption(ctx, name)
	}
	return q, nil
}

// NoQueueAdvice is for a cluster without queues. The default one is made only for servers that share their tasks.
const NoQueueAdvice = `there is no queue yet. Put a queue block in the config, or in a file for "usher queue apply", ` +
	`with allocator "kubernetes", "nomad" or "yarn" or, if all servers are on one machine, allocator "local" and a work_dir that they share`

// HasQueues reports whether there is any queue.
func HasQueues(view *state.View) bool {
	for range view.Queues() {
		return true
	}
	return false
}

// interruption says why a queue has stopped in the middle of a request.
func (l *leadership) interruption(ctx context.Context, queue string) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-l.ended:
		return cluster.ErrNotLeader
	default:
		return refuse(ErrUnavailable, "queue %q is being created or deleted: try again", queue)
	}
}
