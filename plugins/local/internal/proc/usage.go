package proc

import (
	"os"
	"syscall"
	"time"
)

// footprint is the memory of one process, or the most of any one, in bytes.
type footprint struct {
	// held cannot be given back to a file. Pages shared since a fork count in full.
	held int64
	// cached is mapped from files, and highWater is the most that both have come to.
	cached, highWater int64
}

// usage is what is known of a task's, from samples and from those of its processes that have exited.
type usage struct {
	cpu    time.Duration
	faults int64
	// sampled is the most that all the processes were seen to hold at once.
	sampled int64
	largest footprint
	// unclear is a high-water mark that may be this program's own.
	unclear int64
}

func (u *usage) addExit(exited *syscall.Rusage) {
	u.cpu += time.Duration(exited.Utime.Nano() + exited.Stime.Nano())
	u.faults += int64(exited.Minflt + exited.Majflt) //nolint:unconvert // These have 32 bits on some machines.

	// A child starts out with its parent's mark. The kernel's counts are rough.
	const slack = 2 << 20
	var own syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &own)
	if mark := int64(exited.Maxrss) * maxrssUnit; mark > int64(own.Maxrss)*maxrssUnit+slack { //nolint:unconvert // So have these.
		u.largest.highWater = max(u.largest.highWater, mark)
	} else {
		u.unclear = max(u.unclear, mark)
	}
}

// peakMemory makes up for what came and went between samples. High-water marks
// count mapped files too, but memory of a process's own takes a fault for each page.
func (u *usage) peakMemory() int64 {
	if u.largest.highWater == 0 {
		return max(u.sampled, min(u.unclear, u.faults*int64(os.Getpagesize())))
	}
	return max(u.sampled, min(u.largest.highWater-u.largest.cached, u.faults*bytesPerFault()))
}

// Memory returns the bytes that a task's processes hold now. It leaves out what
// is mapped from files, and counts a page that they share once.
func (c Census) Memory(p *Process) int64 {
	members := c.members(p)
	var sum int64
	var largest footprint
	for _, member := range members {
		one := footprintOf(member.id.Pid)
		sum += one.held
		largest = largest.most(one)
	}
	// Dividing shared pages means walking them all, so it is done only where it can matter.
	held := largest.held
	if sum-held > sum/50 {
		held = p.share(members)
	}

	p.reaper.mu.Lock()
	record := held > p.usage.sampled
	p.reaper.mu.Unlock()
	if record && held > largest.held {
		// A process that is forking, exiting or about to exec is counted twice for a moment.
		held = min(held, p.share(c.members(p)))
	}

	p.reaper.mu.Lock()
	defer p.reaper.mu.Unlock()
	p.usage.sampled, p.usage.largest = max(p.usage.sampled, held), p.usage.largest.most(largest)
	return held
}

func (f footprint) most(other footprint) footprint {
	return footprint{max(f.held, other.held), max(f.cached, other.cached), max(f.highWater, other.highWater)}
}
