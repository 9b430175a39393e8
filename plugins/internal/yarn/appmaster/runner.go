package appmaster

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// Runner drives a [Master] in real time. Its zero value is ready for use.
type Runner struct {
	mu     sync.Mutex
	master *Master
}

// Status returns the status of an allocation that has no outcome yet, or else nil.
func (r *Runner) Status(id string) *allocator.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.master == nil {
		return nil
	}
	return r.master.Status(id)
}

// Run carries out a session, until ctx is done or a report cannot be committed.
// It keeps its claims in the folder home.
func (r *Runner) Run(ctx context.Context, config Config, home string, cluster protocol.Transport, session allocator.Session) error {
	claims := newClaims(filepath.Join(home, "claims"), session.Handover)
	defer claims.close()
	recalled, err := claims.recall(time.Now())
	if err != nil {
		return fmt.Errorf("cannot read the claims: %w", err)
	}
	if err := claims.inherit(time.Now(), session.Handover.GetLive(), recalled); err != nil {
		return err
	}
	m, err := New(time.Now(), config, session.Handover, recalled)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	changed := make(chan struct{}, 1)
	// tell hands the master an event. Whatever can block happens outside it.
	tell := func(event func(now time.Time)) {
		r.mu.Lock()
		event(time.Now())
		r.mu.Unlock()
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	tell(func(time.Time) { r.master = m })
	group.Go(func() error { return takeOrders(ctx, m, session.Orders, tell) })

	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return group.Wait()
		case <-changed:
		case <-timer.C:
		}
		r.mu.Lock()
		output := m.Step(time.Now())
		r.mu.Unlock()

		if timer.Stop(); !output.Wake.IsZero() {
			timer.Reset(time.Until(output.Wake))
		}
		for _, call := range output.Calls {
			group.Go(func() error { return makeCall(ctx, m, cluster, call, tell) })
		}
		if len(output.Reports) > 0 {
			group.Go(func() error {
				for _, report := range output.Reports {
					if err := commit(ctx, session, claims, report); err != nil {
						return err
					}
				}
				tell(m.Committed)
				return nil
			})
		}
	}
}

// commit also records the claims. That a task ran or ended is true whatever
// becomes of the commit, but a binding holds only once it is committed.
func commit(ctx context.Context, session allocator.Session, claims *claims, report *allocator.Report) error {
	var facts, bindings []*allocator.Status
	for _, status := range report.Statuses {
		if status.State == allocator.State_STATE_PENDING {
			bindings = append(bindings, status)
		} else {
			facts = append(facts, status)
		}
	}
	if err := claims.record(time.Now(), facts); err != nil {
		return err
	}
	if err := session.Report(ctx, report); err != nil {
		return err
	}
	return claims.record(time.Now(), bindings)
}

func takeOrders(ctx context.Context, m *Master, orders <-chan *allocator.Order, tell func(func(time.Time))) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case order, open := <-orders:
			if !open {
				orders = nil
				continue
			}
			launches := make([]Launch, len(order.Start))
			for i, allocation := range order.Start {
				launches[i] = m.config.Prepare(allocation)
			}
			tell(func(now time.Time) {
				for i, allocation := range order.Start {
					m.Start(now, allocation, launches[i])
				}
				for _, id := range order.Stop {
					m.Stop(now, id, order.Grace[id].AsDuration())
				}
			})
		}
	}
}

func makeCall(ctx context.Context, m *Master, cluster protocol.Transport, call *Call, tell func(func(time.Time))) error {
	limited := ctx
	if !call.Deadline.IsZero() {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, call.Deadline)
		defer cancel()
	}
	response, err := cluster.Do(limited, call.Call)
	if ctx.Err() == nil {
		tell(func(now time.Time) { m.Answer(now, call, response, err) })
	}
	return nil
}
