package proc

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const descriptors = "/proc/self/fd"

// standardLimits are the kernel's own, but for open files.
func standardLimits() map[int]syscall.Rlimit {
	none := syscall.Rlimit{Cur: unlimited, Max: unlimited}
	processes := uint64(max(total(readProcFile("/proc/sys/kernel/threads-max"), "")/2, 4096))
	return map[int]syscall.Rlimit{
		unix.RLIMIT_AS: none, unix.RLIMIT_CPU: none, unix.RLIMIT_DATA: none, unix.RLIMIT_FSIZE: none,
		unix.RLIMIT_RSS: none, unix.RLIMIT_RTTIME: none, unix.RLIMIT_LOCKS: none,
		unix.RLIMIT_CORE:       {Cur: 0, Max: unlimited},
		unix.RLIMIT_STACK:      {Cur: 8 << 20, Max: unlimited},
		unix.RLIMIT_NOFILE:     {Cur: 65536, Max: 524288},
		unix.RLIMIT_MEMLOCK:    {Cur: 8 << 20, Max: 8 << 20},
		unix.RLIMIT_MSGQUEUE:   {Cur: 819200, Max: 819200},
		unix.RLIMIT_NPROC:      {Cur: processes, Max: processes},
		unix.RLIMIT_SIGPENDING: {Cur: processes, Max: processes},
	}
}

func resetThread() {
	// These two would let a task take the processor from the server.
	_, _ = syscall.Setrlimit(unix.RLIMIT_NICE, new(syscall.Rlimit)), syscall.Setrlimit(unix.RLIMIT_RTPRIO, new(syscall.Rlimit))

	var zero [8]uint64 // As a priority it is the ordinary one, and as an action the default.
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, 0, unix.SCHED_NORMAL, uintptr(unsafe.Pointer(&zero)))
	for signal := uintptr(32); signal <= 34; signal++ { // The C library's, which Go will not catch.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&zero)), 0, 8, 0, 0)
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, new(unix.Sigset_t), nil)

	const thisThread, timerSlack = 1, 50_000
	_, _, _ = unix.RawSyscall(unix.SYS_IOPRIO_SET, thisThread, 0, 0)
	_, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, 0, 0, 0)
	_, _, _ = unix.RawSyscall(unix.SYS_SET_MEMPOLICY, 0, 0, 0)
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, timerSlack, 0, 0, 0)
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 0, 0, 0, 0)
	_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	useAllCores()
	if total(readProcFile("/proc/self/oom_score_adj"), "") > 0 {
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("0"), 0)
	}
}

// useAllCores gives this thread all that its cpuset has.
func useAllCores() {
	var all unix.CPUSet
	all.Fill()
	_ = unix.SchedSetaffinity(0, &all)
}

// Cores counts those that tasks may use, which may be more than this process was given.
func Cores() int {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var own, all unix.CPUSet
	if unix.SchedGetaffinity(0, &own) != nil {
		return runtime.NumCPU()
	}
	useAllCores()
	_, _ = unix.SchedGetaffinity(0, &all), unix.SchedSetaffinity(0, &own)
	return all.Count()
}
