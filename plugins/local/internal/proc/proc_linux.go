package proc

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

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

// Dependent gives a child a process group of its own, and ends it with this process.
func Dependent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func inheritOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("becoming a subreaper: %w", err)
	}
	return nil
}

// forkExec wears the mark and a task's OOM score while it forks, so that the
// child has them from its first instruction. Calls must not overlap.
func forkExec(spec Spec, attributes *syscall.ProcAttr) (ID, error) {
	// With nobody to keep its time limit or its result, a task must not go on.
	attributes.Sys.Pdeathsig = syscall.SIGKILL

	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil &&
		unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: spec.Mark, Max: own.Max}) == nil {
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	}
	setScore, ownScore := ownOOMScore()
	setScore(taskOOMScore)
	defer setScore(ownScore)
	if spec.User != nil {
		// Whoever inherits a session keyring can use its keys, whatever account they belong to.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		newKeyring()
		defer newKeyring()
	}
	before := bootTicks()
	pid, err := syscall.ForkExec(spec.Path, spec.Argv, attributes)
	if err != nil {
		return ID{}, err
	}
	return identifyChild(pid, before, bootTicks()), nil
}

// bootTicks is the clock of the start times in /proc.
func bootTicks() int64 {
	const tick = 10 * time.Millisecond
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return now.Nano() / int64(tick)
}

// clockAgrees is set once /proc has borne bootTicks out, which a sandbox's may never do.
var clockAgrees atomic.Bool

// identifyChild goes by the clock if that stood still during the fork. Reading /proc would wait for the child's exec.
func identifyChild(pid int, before, after int64) ID {
	if before != after {
		return identify(pid)
	}
	byClock := ID{Pid: pid, Born: BootID() + "/" + strconv.FormatInt(before, 10)}
	if clockAgrees.Load() {
		return byClock
	}
	id := identify(pid)
	clockAgrees.Store(id == byClock)
	return id
}

func newKeyring() { _, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0) }

// nextExited returns a child that can be reaped, or 0. If it is an orphan, this
// is the last chance to learn whose.
func (r *Reaper) nextExited() (int, *Process) {
	var info struct {
		_   [3]int32
		_   [0]uintptr
		pid int32
		_   [128]byte
	}
	_ = unix.Waitid(unix.P_ALL, 0, (*unix.Siginfo)(unsafe.Pointer(&info)), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	if pid := int(info.pid); pid != 0 && r.children[pid] == nil {
		return pid, r.tasks[markOf(pid)]
	}
	return int(info.pid), nil
}

// orphans lists the children that were not started here, which the kernel gives
// to the main thread. It needs r.mu, and fails if the kernel keeps no such lists.
func (r *Reaper) orphans() (pids []int, ok bool) {
	list := readProcFile(procPath(os.Getpid(), "task/"+strconv.Itoa(os.Getpid())+"/children"))
	return slices.DeleteFunc(numbers(list), func(pid int) bool { return r.children[pid] != nil }), list != nil
}

// mayHaveLeftovers spares most tasks a reading of the process table. Whatever
// an ended task left behind descends from an orphan.
func (r *Reaper) mayHaveLeftovers(p *Process) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	pids, ok := r.orphans()
	return !ok || slices.ContainsFunc(pids, func(pid int) bool {
		owner := r.tasks[markOf(pid)]
		return owner == nil || owner == p
	})
}

// Census costs nothing for the machine's other processes. It may miss one whose parent is exiting.
func (r *Reaper) Census() Census {
	r.mu.Lock()
	pids, ok := r.orphans()
	r.mu.Unlock()
	if !ok {
		return censusOf(processTable())
	}
	census := Census{childrenOf: childrenOf}
	for _, pid := range pids {
		if row, ok := readProcess(pid); ok && row.parent == os.Getpid() {
			row.mark = markOf(pid)
			census.roots = append(census.roots, row)
		}
	}
	return census
}

func childrenOf(parent process) (children []process) {
	threads := []string{strconv.Itoa(parent.id.Pid)}
	if parent.threads > 1 {
		if folder, err := os.Open(procPath(parent.id.Pid, "task")); err == nil {
			threads, _ = folder.Readdirnames(-1)
			folder.Close()
		}
	}
	for _, thread := range threads {
		for _, pid := range numbers(readProcFile(procPath(parent.id.Pid, "task/"+thread+"/children"))) {
			if row, ok := readProcess(pid); ok && row.parent == parent.id.Pid {
				children = append(children, row)
			}
		}
	}
	return children
}

func numbers(list []byte) (all []int) {
	for field := range bytes.FieldsSeq(list) {
		number, _ := strconv.Atoi(string(field))
		all = append(all, number)
	}
	return all
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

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
			if row, ok := readProcess(pid); ok {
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

// details is what only Linux tells of a process.
type details struct {
	threads, resident int
	// asleep is a sleep that no signal breaks, and forkedOnly means that it has made no exec.
	asleep, forkedOnly bool
}

func readProcess(pid int) (process, bool) {
	// Fields are counted from the end of the name, which may hold anything.
	const state, parent, group, session, flags, threads, started, resident = 0, 1, 2, 3, 6, 17, 19, 21
	const forkNoExec = 0x40
	stat := readProcFile(procPath(pid, "stat"))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= resident {
		return process{}, false
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field])
		return n
	}
	return process{
		id:     ID{Pid: pid, Born: BootID() + "/" + fields[started]},
		parent: number(parent), group: number(group), session: number(session), zombie: fields[state] == "Z" && number(threads) == 1,
		details: details{threads: number(threads), resident: number(resident), asleep: fields[state] == "D", forkedOnly: number(flags)&forkNoExec != 0},
	}, true
}

// markOf returns 0 for a process that has none. It reads /proc, since prlimit
// on another user's process needs a capability that containers often lack.
func markOf(pid int) uint64 {
	_, rest, _ := bytes.Cut(readProcFile(procPath(pid, "limits")), []byte("Max file locks"))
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
