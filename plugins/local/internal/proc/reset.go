package proc

import (
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Restart runs this program again in the same process, rid of what it inherited
// and would pass on to tasks. Much of that belongs to a thread, and only an exec
// gives it to all. The descriptors below keep stay open.
//
// Whatever the kernel refuses stays as it is: without privileges, no hard limit
// can be raised, nor a nice value lowered.
func Restart(keep int, env []string) error {
	executable, err := Executable()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	open, _ := os.ReadDir(descriptors)
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= keep {
			syscall.CloseOnExec(fd)
		}
	}
	syscall.Umask(0o022)
	for resource, want := range standardLimits() {
		resetLimit(resource, want)
	}
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, 0)
	// An exec leaves an ignored signal ignored, but resets one that is caught.
	signal.Notify(make(chan os.Signal, 1))
	resetThread()
	return syscall.Exec(executable, os.Args, env)
}

const unlimited = unix.RLIM_INFINITY

// resetLimit lowers no hard limit, so a task may raise its own as far as the operator allows.
func resetLimit(resource int, want syscall.Rlimit) {
	var now syscall.Rlimit
	if syscall.Getrlimit(resource, &now) == nil &&
		syscall.Setrlimit(resource, &syscall.Rlimit{Cur: want.Cur, Max: max(want.Max, now.Max)}) != nil {
		_ = syscall.Setrlimit(resource, &syscall.Rlimit{Cur: min(want.Cur, now.Max), Max: now.Max})
	}
}
