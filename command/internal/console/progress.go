package console

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/lib/terminal"
)

// Progress shows how far a long run has come: in place on a terminal, and elsewhere as a line now and then.
type Progress struct {
	done             atomic.Int64
	stopped, cleared chan struct{}
}

func StartProgress(w io.Writer, doing string, total int) *Progress {
	p := &Progress{stopped: make(chan struct{}), cleared: make(chan struct{})}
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

func (p *Progress) Step() { p.done.Add(1) }

func (p *Progress) Stop() {
	close(p.stopped)
	<-p.cleared
}
