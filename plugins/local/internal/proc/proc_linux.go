package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// BootID changes whenever the machine starts.
var BootID = sync.OnceValue(func() string {
	return strings.TrimSpace(string(readProcFile("/proc/sys/kernel/random/boot_id")))
})

// Executable is a path that runs this very program, even if its file has
// been replaced or removed since.
func Executable() (string, error) { return "/proc/self/exe", nil }

// SetName sets the short name that ps and top show for this process.
func SetName(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

func inheritOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming a subreaper: %w", err)
	}
	return nil
}

// forkExec wears the mark while it forks, so that the child has it from its
// first instruction. Calls must not overlap.
func forkExec(spec Spec, attributes *syscall.ProcAttr) (int, error) {
	// With nobody to keep its time limit or its result, a task must not go on.
	attributes.Sys.Pdeathsig = syscall.SIGKILL

	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil &&
		unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: spec.Mark, Max: own.Max}) == nil {
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	}
	return syscall.ForkExec(spec.Path, spec.Argv, attributes)
}

// mayHaveLeftovers spares most tasks a reading of the process table. Whatever
// an ended task left behind descends from an orphan, and the kernel gives
// orphans to the main thread.
func (r *Reaper) mayHaveLeftovers() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := readProcFile("/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children")
	if list == nil {
		return true
	}
	for field := range bytes.FieldsSeq(list) {
		pid, _ := strconv.Atoi(string(field))
		if r.children[pid] == nil && !r.marks[markOf(pid)] {
			return true
		}
	}
	return false
}

// processTable lists /proc until nothing new shows, since a process may fork
// and exit while the others are being read.
func processTable() map[int]process {
	const rounds = 10
	all := map[int]process{}
	seen := map[string]bool{}
	for range rounds {
		entries, _ := os.ReadDir("/proc")
		before := len(seen)
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil || seen[entry.Name()] {
				continue
			}
			seen[entry.Name()] = true
			if row, ok := readStat(pid); ok {
				row.mark = markOf(pid)
				all[pid] = row
			}
		}
		if len(seen) == before {
			break
		}
	}
	return all
}

func identify(pid int) ID {
	row, _ := readStat(pid)
	return ID{Pid: pid, Born: row.id.Born}
}

func readStat(pid int) (process, bool) {
	// Fields are counted from the end of the name, which may hold anything.
	const parent, session, started = 1, 3, 19
	stat := readProcFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return process{}, false
	}
	row := process{id: ID{Pid: pid, Born: BootID() + "/" + fields[started]}}
	row.parent, _ = strconv.Atoi(fields[parent])
	row.session, _ = strconv.Atoi(fields[session])
	return row, true
}

// markOf returns 0 for a process that has none. It reads /proc, since prlimit
// on another user's process needs a capability that containers often lack.
func markOf(pid int) uint64 {
	_, rest, _ := bytes.Cut(readProcFile("/proc/"+strconv.Itoa(pid)+"/limits"), []byte("Max file locks"))
	soft, _, _ := bytes.Cut(bytes.TrimLeft(rest, " "), []byte(" "))
	mark, _ := strconv.ParseUint(string(soft), 10, 64)
	return mark
}

// readProcFile returns nil if the file cannot be read. It makes half the system
// calls of os.ReadFile, which counts on the path of every task.
func readProcFile(path string) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	content := []byte{}
	var buffer [2048]byte
	for {
		n, err := unix.Read(fd, buffer[:])
		if err != nil {
			return nil
		} else if n == 0 {
			return content
		}
		content = append(content, buffer[:n]...)
	}
}
