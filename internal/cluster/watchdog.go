package cluster

import (
	"errors"
	"sync/atomic"
	"time"
)

// Raft sends heartbeats from beside the loop that writes the log, so a leader whose disk hangs
// would keep its place and commit nothing. It falls silent instead, and the others elect one of themselves.

var errDiskHangs = errors.New("this server's disk hangs")

// watchdog tells when a write, of which there is one at a time, takes too long. The zero value does not watch.
type watchdog struct {
	patience time.Duration
	changed  func(hangs bool)
	hangs    atomic.Bool
}

func (w *watchdog) during(write func() error) error {
	if w.patience == 0 {
		return write()
	}
	barked := make(chan struct{})
	timer := time.AfterFunc(w.patience, func() {
		defer close(barked)
		w.set(true)
	})
	err := write()
	if !timer.Stop() {
		<-barked
		w.set(false)
	}
	return err
}

func (w *watchdog) set(hangs bool) {
	w.hangs.Store(hangs)
	w.changed(hangs)
}

func (n *Node) diskChanged(hangs bool) {
	if hangs {
		n.logger.Error("a write to the raft log hangs: check the disk", "data_dir", n.opts.DataDir, "after", n.disk.log.watchdog.patience)
	} else {
		n.logger.Info("the write to the raft log has ended")
	}
	n.changed.Notify()
}

// unfit reports whether this server should let another lead. A lone voter has none to give way to.
func (n *Node) unfit() bool { return n.disk.log.watchdog.hangs.Load() && len(n.voters()) > 1 }
