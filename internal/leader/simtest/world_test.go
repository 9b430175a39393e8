package simtest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
	"testing/synctest"
	"time"

	"github.com/usher/usher/internal/lib/wake"
)

// world is the event loop. Only post may be called on another goroutine.
type world struct {
	random *rand.Rand
	began  time.Time
	// agenda is sorted by time, and then by the order of scheduling.
	agenda []event
	// trace is the history: equal traces mean equal runs.
	trace []traceLine

	mu     sync.Mutex
	inbox  []message
	posted chan struct{}
}

type event struct {
	at  time.Duration
	act func()
}

// message comes from a goroutine of a leader. Those of one step are sorted by key.
type message struct {
	key string
	act func()
}

// traceLine is formatted only if it is read, which few are.
type traceLine struct {
	at     time.Duration
	format string
	args   []any
}

func (l traceLine) String() string {
	return fmt.Sprintf("%10.6f ", l.at.Seconds()) + fmt.Sprintf(l.format, l.args...)
}

func newWorld(seed uint64) *world {
	return &world{random: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), posted: make(chan struct{}, 1)}
}

func (w *world) now() time.Duration { return time.Since(w.began) }

func (w *world) note(format string, args ...any) {
	w.trace = append(w.trace, traceLine{w.now(), format, args})
}

func (w *world) after(delay time.Duration, act func()) {
	at := w.now() + delay
	w.agenda = slices.Insert(w.agenda, sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at > at }), event{at, act})
}

func (w *world) post(key string, act func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inbox = append(w.inbox, message{key, act})
	wake.Nudge(w.posted)
}

// run causes events until a time, or until done.
func (w *world) run(until time.Duration, done func() bool) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for w.takeMessages(); w.now() < until && !done(); w.takeMessages() {
		next := until
		if len(w.agenda) > 0 {
			next = min(next, w.agenda[0].at)
		}
		if next <= w.now() {
			act := w.agenda[0].act
			w.agenda = w.agenda[1:]
			act()
			continue
		}
		timer.Reset(next - w.now())
		select {
		case <-timer.C:
		case <-w.posted: // One of a leader's own timers has fired.
		}
	}
}

// takeMessages returns once the leaders are blocked and have nothing more to say.
func (w *world) takeMessages() {
	for {
		synctest.Wait()
		w.mu.Lock()
		messages := w.inbox
		w.inbox = nil
		w.mu.Unlock()
		if len(messages) == 0 {
			return
		}
		slices.SortStableFunc(messages, func(a, b message) int { return cmp.Compare(a.key, b.key) })
		for _, m := range messages {
			m.act()
			synctest.Wait()
		}
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) upTo(most time.Duration) time.Duration {
	return 1 + time.Duration(w.random.Int64N(int64(most)))
}

// latency is mostly short, and now and then long enough for much to overtake.
func (w *world) latency() time.Duration {
	if w.oneIn(8) {
		return w.upTo(400 * time.Millisecond)
	}
	return w.upTo(10 * time.Millisecond)
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// channel delivers each message late, and all in order.
type channel struct{ busyUntil time.Duration }

func (c *channel) send(w *world, deliver func()) {
	c.busyUntil = max(c.busyUntil, w.now()+w.latency())
	w.after(c.busyUntil-w.now(), deliver)
}
