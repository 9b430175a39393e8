// Package gcpacer paces the garbage collector for a server, whose heap is nearly
// all long-lived rows. Go's defaults would double that heap, mark it every two
// minutes even at rest, and be slow to give it back after a flood.
//
// It does nothing if GOGC or GOMEMLIMIT is set: the operator has then decided.
package gcpacer

import (
	"context"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/usher/usher/internal/lib/ctxtime"
)

const interval = 500 * time.Millisecond

// The collector belongs to the process, and tests run several servers in one.
var process struct {
	sync.Mutex
	tenders int
	pacer   pacer
	set     pace
}

var memory = sync.OnceValue(findMemory)

// findMemory returns the least of what the machine has and what the process's control group and "ulimit -d" allow, or 0.
func findMemory() int64 {
	least, _ := memlimit.FromSystem()
	if group, err := memlimit.FromCgroup(); err == nil {
		least = min(least, group)
	}
	var data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &data) == nil {
		// This limit also counts threads' whole stacks, and pages that have been given back.
		least = min(least, data.Cur/4*3)
	}
	return int64(least)
}

// Run paces the collector until ctx is done.
func Run(ctx context.Context) {
	if operatorDecided() {
		return
	}
	adjust(+1)
	defer adjust(-1)
	for ctxtime.Sleep(ctx, interval) {
		if adjust(0) {
			debug.FreeOSMemory()
		}
	}
}

// adjust changes the count of tenders and paces the collector anew. It reports whether to give memory back now.
func adjust(change int) (release bool) {
	process.Lock()
	defer process.Unlock()
	tended := process.tenders > 0
	process.tenders += change
	switch {
	case process.tenders > 0:
		if change != 0 {
			process.pacer.disturb()
		}
		next := process.pacer.next(read(), time.Now())
		apply(next)
		return next.release
	case tended:
		apply(pace{percent: 100, limit: math.MaxInt64})
	}
	return false
}

// apply changes only what differs, since each change stops the world.
func apply(next pace) {
	if next.percent != process.set.percent {
		debug.SetGCPercent(next.percent)
	}
	if next.limit != process.set.limit {
		debug.SetMemoryLimit(next.limit)
	}
	process.set = next
}

func read() usage {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"},
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return usage{live: value(0), allocated: value(1), held: value(2) - value(3), memory: memory()}
}

// Batch paces the collector for a command that makes much garbage over a small heap, and soon exits.
func Batch() {
	if !operatorDecided() {
		debug.SetGCPercent(mostPercent)
	}
}

func operatorDecided() bool { return os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" }
