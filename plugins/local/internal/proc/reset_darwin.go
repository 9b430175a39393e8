package proc

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const descriptors = "/dev/fd"

func standardLimits() map[int]syscall.Rlimit {
	none := syscall.Rlimit{Cur: unlimited, Max: unlimited}
	return map[int]syscall.Rlimit{
		unix.RLIMIT_AS: none, unix.RLIMIT_CPU: none, unix.RLIMIT_DATA: none, unix.RLIMIT_FSIZE: none,
		unix.RLIMIT_MEMLOCK: none, unix.RLIMIT_NPROC: none,
		unix.RLIMIT_CORE:   {Cur: 0, Max: unlimited},
		unix.RLIMIT_STACK:  {Cur: 8 << 20, Max: 8 << 20},
		unix.RLIMIT_NOFILE: {Cur: 10240, Max: unlimited},
	}
}

func resetThread() {
	const setMask = 3
	var none uint32
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGPROCMASK, setMask, uintptr(unsafe.Pointer(&none)), 0)
}

// Cores counts those that tasks may use.
func Cores() int { return runtime.NumCPU() }
