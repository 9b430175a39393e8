package supervisor

import "time"

// workers runs each function at once, on a goroutine that an earlier one has left if there is
// any. A new goroutine's stack is copied three times as it grows to what a task needs.
type workers chan func()

const workerIdleLimit = time.Second

func (w workers) run(work func()) {
	select {
	case w <- work:
	default:
		go w.serve(work)
	}
}

func (w workers) serve(work func()) {
	for idle := time.NewTimer(workerIdleLimit); ; {
		work()
		idle.Reset(workerIdleLimit)
		select {
		case work = <-w:
		case <-idle.C:
			return
		}
	}
}
