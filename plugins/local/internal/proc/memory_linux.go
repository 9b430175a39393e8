package proc

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const maxrssUnit = 1 << 10

// bytesPerFault is the most memory that a process gets for a fault without asking for huge pages.
var bytesPerFault = sync.OnceValue(func() int64 {
	if bytes.Contains(readProcFile("/sys/kernel/mm/transparent_hugepage/enabled"), []byte("[always]")) {
		return 2 << 20
	}
	return int64(os.Getpagesize())
})

func footprintOf(pid int) footprint {
	status := readProcFile(procPath(pid, "status"))
	return footprint{
		held:   total(status, "RssAnon:", "RssShmem:", "VmSwap:") << 10,
		cached: total(status, "RssFile:") << 10, highWater: total(status, "VmHWM:") << 10,
	}
}

// share adds up what processes hold, with each page divided among those that map it.
func (p *Process) share(members []process) (held int64) {
	// In a container, root may not read these files of another user's.
	rollups := make([][]byte, len(members))
	_ = as(p.user, func() error {
		for i, member := range members {
			if !borrowsMemory(member, members) {
				rollups[i] = readProcFile(procPath(member.id.Pid, "smaps_rollup"))
			}
		}
		return nil
	})
	var hidden int64
	for i, rollup := range rollups {
		if bytes.Contains(rollup, []byte("Pss_Anon:")) {
			held += total(rollup, "Pss_Anon:", "Pss_Shmem:", "SwapPss:") << 10
		} else if !borrowsMemory(members[i], members) {
			hidden += footprintOf(members[i].id.Pid).held
		}
	}
	return held + hidden
}

// borrowsMemory spots the child of a vfork, whose memory is its parent's until
// it execs. The parent's thread waits for it in a sleep that cannot be broken.
func borrowsMemory(child process, members []process) bool {
	return child.forkedOnly && slices.ContainsFunc(members, func(parent process) bool {
		return parent.id.Pid == child.parent && parent.resident == child.resident && (parent.asleep || parent.threads > 1)
	})
}

// MachineMemory returns the bytes that this machine has, and how many more it
// could give. It heeds the limits of this process's cgroup, which tasks share.
func MachineMemory() (size, available int64) {
	info := readProcFile("/proc/meminfo")
	size, available = total(info, "MemTotal:")<<10, total(info, "MemAvailable:")<<10
	_, own, _ := strings.Cut("\n"+string(readProcFile("/proc/self/cgroup")), "\n0::")
	own, _, _ = strings.Cut(own, "\n")
	for group := path.Join("/", own); ; group = path.Dir(group) {
		read := func(name string) []byte { return readProcFile(path.Join("/sys/fs/cgroup", group, name)) }
		if limit := total(read("memory.max"), ""); limit > 0 {
			used := total(read("memory.current"), "") - total(read("memory.stat"), "active_file ", "inactive_file ", "slab_reclaimable ")
			size, available = min(size, limit), min(available, limit-used)
		}
		if group == "/" {
			return size, available
		}
	}
}

// total adds up the numbers that follow the labels at the start of a line.
func total(content []byte, labels ...string) (sum int64) {
	for line := range bytes.Lines(content) {
		for _, label := range labels {
			if rest, ok := bytes.CutPrefix(line, []byte(label)); ok {
				digits, _, _ := bytes.Cut(bytes.TrimSpace(rest), []byte(" "))
				number, _ := strconv.ParseInt(string(digits), 10, 64)
				sum += number
			}
		}
	}
	return sum
}

// The kernel's OOM killer takes first a task that is over its request, then
// any other task, and only then the server or the supervisor.
const (
	taskOOMScore   = "500"
	greedyOOMScore = "1000"
)

// Expose says whether the kernel should kill a task's processes before other tasks'.
func (c Census) Expose(p *Process, first bool) {
	score := taskOOMScore
	if first {
		score = greedyOOMScore
	}
	for _, member := range c.members(p) {
		_ = os.WriteFile(procPath(member.id.Pid, "oom_score_adj"), []byte(score), 0)
	}
}

// ownOOMScore returns a function that sets this process's, and what to set it back to.
var ownOOMScore = sync.OnceValues(func() (func(string), string) {
	const path = "/proc/self/oom_score_adj"
	file, _ := os.OpenFile(path, os.O_WRONLY, 0)
	return func(score string) { _, _ = file.WriteString(score) }, string(readProcFile(path))
})
