package proc

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxrssUnit = 1

func bytesPerFault() int64 { return int64(os.Getpagesize()) }

// footprintOf makes the call behind proc_pid_rusage, which Go does not wrap.
func footprintOf(pid int) footprint {
	const pidRusage, version = 9, 0
	var info struct {
		_                   [16]byte
		_                   [6]uint64
		resident, footprint int64
		_                   [2]uint64
	}
	_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, pidRusage, uintptr(pid), version, 0, uintptr(unsafe.Pointer(&info)), 0)
	return footprint{held: info.footprint, cached: max(info.resident-info.footprint, 0), highWater: info.resident}
}

// share adds up footprints, for macOS charges each page to one process.
func (*Process) share(members []process) (held int64) {
	for _, member := range members {
		held += footprintOf(member.id.Pid).held
	}
	return held
}

// MachineMemory returns the bytes that this machine has, and how many more it could give.
func MachineMemory() (size, available int64) {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	percent, err := unix.SysctlUint32("kern.memorystatus_level")
	if err != nil {
		percent = 100
	}
	return int64(bytes), int64(bytes) / 100 * int64(percent)
}

// Expose does nothing: macOS takes no advice on whom to kill.
func (Census) Expose(*Process, bool) {}
