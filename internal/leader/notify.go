package leader

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/armon/go-metrics"

	"github.com/usher/usher/internal/leader/webhook"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/state"
)

const (
	// notificationLifetime is how long a receiver may be dead before its notifications are given up.
	notificationLifetime = 24 * time.Hour
	longestNotifyBackoff = time.Minute
	// acknowledgeEvery bounds the deliveries that a failover repeats.
	acknowledgeEvery = 32
)

// SetReceivers says where notifications go, by name. It may be called at any time.
func (s *Server) SetReceivers(receivers map[string]webhook.Receiver) { s.receivers.set(receivers) }

// checkReceiver passes an empty name.
func (s *Server) checkReceiver(name string) error {
	receivers := s.receivers.get()
	if _, declared := receivers[name]; declared || name == "" {
		return nil
	} else if len(receivers) == 0 {
		return refuse(state.ErrInvalid, "there is no receiver %q to notify: ask an admin to add a notify block to the servers' config", name)
	}
	return refuse(state.ErrInvalid, "there is no receiver %q to notify: choose one of %s", name, strings.Join(slices.Sorted(maps.Keys(receivers)), ", "))
}

func (s *Server) checkReceiversOf(queue *state.QueueConfig) (faults []error) {
	for _, name := range queue.Receivers() {
		if err := s.checkReceiver(name); err != nil {
			faults = append(faults, fmt.Errorf("queue %q: %w", queue.Name, err))
		}
	}
	return faults
}

// deliverNotifications gives each receiver a goroutine of its own, so that a dead one holds up no other.
func (l *leadership) deliverNotifications(ctx context.Context) {
	var couriers sync.WaitGroup
	defer couriers.Wait()
	queued, calls := make(chan struct{}, 1), map[string]chan struct{}{}
	_, unsubscribe := l.store.Subscribe(func(changes *state.Changes) {
		if changes.Notified {
			wake.Nudge(queued)
		}
	})
	defer unsubscribe()
	for {
		for name := range l.store.View().Receivers() {
			if calls[name] == nil {
				call := make(chan struct{}, 1)
				calls[name] = call
				couriers.Go(func() { l.serveReceiver(ctx, name, call) })
			}
			wake.Nudge(calls[name])
		}
		select {
		case <-ctx.Done():
			return
		case <-queued:
		}
	}
}

func (l *leadership) serveReceiver(ctx context.Context, name string, called <-chan struct{}) {
	for backoff := retryDelay; ctx.Err() == nil; {
		settled, err := l.deliverSome(ctx, name)
		if settled > 0 {
			backoff = retryDelay
		}
		switch {
		case ctx.Err() != nil:
		case err != nil:
			l.logger.Warn("a notification was not delivered, and will be tried again", "receiver", name, "in", backoff, "error", err)
			ctxtime.Sleep(ctx, backoff)
			backoff = min(2*backoff, longestNotifyBackoff)
		case settled == 0:
			select {
			case <-ctx.Done():
			case <-called:
			}
		}
	}
}

// deliverSome posts in order, and only then acknowledges: a failover in between repeats a notification, and never loses it.
func (l *leadership) deliverSome(ctx context.Context, name string) (settled int, err error) {
	acknowledge := &state.AcknowledgeNotifications{Receiver: name}
	for n := range l.store.View().Notifications(name) {
		if len(acknowledge.Sequences) == acknowledgeEvery {
			break
		}
		if err = l.deliver(ctx, n); err != nil {
			break
		}
		acknowledge.Sequences = append(acknowledge.Sequences, n.Sequence)
	}
	if acknowledge.Sequences == nil {
		return 0, err
	}
	command := &state.Command{Format: state.FormatOfOwners, Action: &state.Command_AcknowledgeNotifications{AcknowledgeNotifications: acknowledge}}
	result, uncommitted := l.commit(ctx, command)
	return int(result.GetCount()), errors.Join(err, uncommitted)
}

// deliver returns nil once a notification needs no more tries.
func (l *leadership) deliver(ctx context.Context, n *state.Notification) (err error) {
	receiver, declared := l.receivers.get()[n.Receiver]
	result := "delivered"
	if l.clock.Wall().Sub(time.Unix(0, n.EventTime)) > notificationLifetime {
		result, err = "dropped", errors.New("it has waited for too long")
	} else if !declared {
		result, err = "failed", errors.New("this server's config has no notify block of that name")
	} else if err = receiver.Post(ctx, n); errors.Is(err, webhook.ErrRejected) {
		result = "dropped"
	} else if err != nil {
		result = "failed"
	}
	metrics.IncrCounterWithLabels([]string{"server", "notifications"}, 1, []metrics.Label{{Name: "receiver", Value: n.Receiver}, {Name: "result", Value: result}})
	if result == "dropped" {
		l.logger.Warn("a notification was given up", "receiver", n.Receiver, "event", n.Event, "job", n.JobId, "error", err)
		return nil
	}
	return err
}
