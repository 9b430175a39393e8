package leader

import (
	"context"
	"sync"
	"time"

	"github.com/usher/usher/internal/lib/wake"
)

// mailbox is a queue with one reader, whose writers never wait: one of them is
// the store, which holds up every commit while it delivers.
type mailbox[T any] struct {
	// filled signals that there may be something to take.
	filled chan struct{}

	mu    sync.Mutex
	items []T
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{filled: make(chan struct{}, 1)} }

func (m *mailbox[T]) put(item T) {
	m.add(item)
	wake.Nudge(m.filled)
}

// add is put without the signal.
func (m *mailbox[T]) add(item T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = append(m.items, item)
}

// take returns all that was put, in order.
func (m *mailbox[T]) take() []T {
	dismiss(m.filled)
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.items
	m.items = nil
	return items
}

// dismiss takes back a nudge, if there was one.
func dismiss(signal <-chan struct{}) {
	select {
	case <-signal:
	default:
	}
}

// watched is a value that can be waited on. Its zero value is ready for use.
type watched[T any] struct {
	mu      sync.Mutex
	value   T
	changed wake.Broadcast
}

func (w *watched[T]) get() T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.value
}

func (w *watched[T]) set(value T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.value = value
	w.changed.Notify()
}

// await returns the value once it is wanted, or as it stands when ctx is done
// or patience has run out.
func (w *watched[T]) await(ctx context.Context, patience time.Duration, wanted func(T) bool) T {
	if value := w.get(); wanted(value) {
		return value
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		changed := w.changed.Wait()
		if value := w.get(); wanted(value) || ctx.Err() != nil {
			return value
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
