//go:build e2e && linux

package bench

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"
)

// scope is a test whose cleanups run early, so that one server is gone before the next starts.
type scope struct {
	testing.TB
	mu       sync.Mutex
	cleanups []func()
}

// within cleans up after do, even if the run is interrupted: tasks outlive their servers.
func within(t testing.TB, do func(testing.TB)) {
	s := &scope{TB: t}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT, syscall.SIGTERM)
	var watcher sync.WaitGroup
	defer func() {
		signal.Stop(interrupts)
		close(interrupts)
		watcher.Wait()
		if t.Failed() {
			t.FailNow()
		}
	}()
	watcher.Go(func() {
		if _, interrupted := <-interrupts; interrupted {
			s.end() // With its server gone, do fails.
			t.Error("interrupted")
		}
	})
	defer s.end()
	do(s)
}

// timed is false in a test, whose figures are not worth any waiting.
func timed(t testing.TB) bool {
	if s, ok := t.(*scope); ok {
		t = s.TB
	}
	_, ok := t.(*testing.B)
	return ok
}

func (s *scope) Cleanup(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *scope) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if timed(s) {
		defer syscall.Sync() // Otherwise the next server's syncs would wait for this one's files.
	}
	for _, cleanup := range s.cleanups {
		defer cleanup() // Deferred, they run last first, and all run even if one fails.
	}
	s.cleanups = nil
}
