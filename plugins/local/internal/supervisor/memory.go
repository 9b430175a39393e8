package supervisor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/usher/usher/plugins/local/internal/proc"
)

const (
	megabyte = 1 << 20

	// A task is measured often while it is young, so that a short one's peak is
	// known, and then less often the more a round of measuring costs.
	firstSample       = 10 * time.Millisecond
	usualSampleGap    = 100 * time.Millisecond
	longestSampleGap  = time.Second
	restPerSampleTime = 25
)

// demand is a task's memory, in bytes.
type demand struct {
	request, most, held int64 // most is 0 without a memory_max.
	// dying is set once it has been killed, so that its memory is as good as free.
	dying bool
}

func (d demand) excess() int64 { return d.held - d.request }

// room is the memory that tasks share, in bytes.
type room struct{ queue, machine, available int64 }

// victim picks a task to kill and says why, or returns -1.
func victim(demands []demand, room room) (int, string) {
	var held, excess int64
	worst := -1
	for i, d := range demands {
		switch {
		case d.dying:
			room.available += d.held
			continue
		case d.most > 0 && d.held > d.most:
			return i, d.verdict(fmt.Sprintf("its memory_max is %d MB", d.most/megabyte))
		case d.excess() > 0 && (worst < 0 || d.excess() > demands[worst].excess()):
			worst = i
		}
		held, excess = held+d.held, excess+max(d.excess(), 0)
	}
	switch {
	case worst < 0:
		return -1, ""
	case held > room.queue:
		return worst, demands[worst].verdict(fmt.Sprintf("the queue's %d MB ran out", room.queue/megabyte))
	// Of the queues that share a machine, the one whose tasks are furthest over gets here first.
	case room.available < min(excess, room.machine/10, 2048*megabyte):
		return worst, demands[worst].verdict("the machine's memory ran short")
	}
	return -1, ""
}

func (d demand) verdict(cause string) string {
	return fmt.Sprintf("was killed for using %d MB of memory: it asked for %d MB, and %s", (d.held+megabyte-1)/megabyte, d.request/megabyte, cause)
}

// memoryWatch measures the running tasks, and kills those that must go.
type memoryWatch struct {
	reaper *proc.Reaper
	wake   chan struct{}

	mu     sync.Mutex
	queue  int64
	gauges map[*proc.Process]*gauge
	// next is when run will look again, and zero if it waits to be woken.
	next time.Time
}

// gauge belongs to run, but for verdict, which memoryWatch.mu guards.
type gauge struct {
	demand
	process    *proc.Process
	began, due time.Time
	cost       time.Duration
	exposed    bool
	verdict    string
}

func newMemoryWatch(reaper *proc.Reaper) *memoryWatch {
	w := &memoryWatch{reaper: reaper, wake: make(chan struct{}, 1), gauges: map[*proc.Process]*gauge{}}
	go w.run()
	return w
}

func (w *memoryWatch) setQueueSize(bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = bytes
}

func (w *memoryWatch) add(process *proc.Process, demand demand) {
	now := time.Now()
	g := &gauge{demand: demand, process: process, began: now, due: now.Add(firstSample)}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gauges[process] = g
	if w.next.IsZero() || w.next.After(g.due) {
		w.next = g.due
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

// remove says why the task was killed, if it was.
func (w *memoryWatch) remove(process *proc.Process) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer delete(w.gauges, process)
	return w.gauges[process].verdict
}

func (w *memoryWatch) run() {
	for {
		w.mu.Lock()
		w.next = time.Time{}
		for _, g := range w.gauges {
			if w.next.IsZero() || g.due.Before(w.next) {
				w.next = g.due
			}
		}
		var due <-chan time.Time
		if !w.next.IsZero() {
			due = time.After(time.Until(w.next))
		}
		w.mu.Unlock()
		select {
		case <-w.wake:
		case <-due:
			w.look()
		}
	}
}

func (w *memoryWatch) look() {
	w.mu.Lock()
	gauges, queue := slices.Collect(maps.Values(w.gauges)), w.queue
	w.mu.Unlock()

	var round time.Duration
	for _, g := range gauges {
		round += g.cost
	}
	gap := min(max(round*restPerSampleTime, usualSampleGap), longestSampleGap)
	census, now := sync.OnceValue(w.reaper.Census), time.Now()
	for _, g := range gauges {
		// Those that are nearly due go now, to save waking for each.
		if own := min(max(now.Sub(g.began)/4, firstSample), gap); g.due.Sub(now) < own/4 {
			g.measure(census())
			g.due = now.Add(own)
		}
	}
	if slices.ContainsFunc(gauges, func(g *gauge) bool { return g.held > min(g.request, cmp.Or(g.most, g.request)) }) {
		w.enforce(gauges, census(), queue)
	}
}

func (g *gauge) measure(census proc.Census) {
	began := time.Now()
	g.held = census.Memory(g.process)
	g.cost = time.Since(began)
	if over := g.excess() > 0; over != g.exposed {
		g.exposed = over
		census.Expose(g.process, over)
	}
}

func (w *memoryWatch) enforce(gauges []*gauge, census proc.Census, queue int64) {
	// Samples differ in age, so nothing is killed but on fresh ones.
	for fresh := false; ; {
		demands, room := make([]demand, len(gauges)), room{queue: queue}
		for i, g := range gauges {
			demands[i] = g.demand
		}
		room.machine, room.available = proc.MachineMemory()
		i, verdict := victim(demands, room)
		switch {
		case i < 0:
			return
		case !fresh:
			for _, g := range gauges {
				g.measure(census)
			}
			fresh = true
		default:
			w.mu.Lock()
			gauges[i].dying, gauges[i].verdict = true, verdict
			w.mu.Unlock()
			gauges[i].process.Kill()
		}
	}
}
