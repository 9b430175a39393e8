package command

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/lib/terminal"
)

// progress shows how far a long run has come: in place on a terminal, and elsewhere as a line now and then.
type progress struct {
	done             atomic.Int64
	stopped, cleared chan struct{}
}

func startProgress(w io.Writer, doing string, total int) *progress {
	p := &progress{stopped: make(chan struct{}), cleared: make(chan struct{})}
	bar, interval := terminal.NewProgress(w, doing, total), 15*time.Second
	if terminal.Is(w) {
		interval = time.Second
	}
	go func() {
		defer close(p.cleared)
		defer bar.Hide()
		for {
			select {
			case <-p.stopped:
				return
			case <-time.After(interval):
			}
			if done := int(p.done.Load()); terminal.Is(w) {
				bar.Show(done)
			} else {
				fmt.Fprintf(w, "%s: %s\n", doing, bar.Estimate(done))
			}
		}
	}()
	return p
}

func (p *progress) step() { p.done.Add(1) }

func (p *progress) stop() {
	close(p.stopped)
	<-p.cleared
}
