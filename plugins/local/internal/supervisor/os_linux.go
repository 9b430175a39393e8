package supervisor

import (
	"os"

	"golang.org/x/sys/unix"
)

// noAccessTime spares the disk a write for each folder that is looked at.
const noAccessTime = unix.O_NOATIME

// shortcutPlaces has those in memory first, where a link costs least.
// systemd empties /dev/shm of an ordinary user's files when it logs out.
func shortcutPlaces() []string {
	var run unix.Statfs_t
	if self.uid == 0 && (unix.Statfs("/run", &run) != nil || run.Type != unix.TMPFS_MAGIC) {
		return []string{"/dev/shm", "/run", "/tmp"}
	}
	return []string{"/run", "/tmp", "/var/tmp"}
}

// outputPipe is os.Pipe with only the reading end in Go's poller, which halves its system calls.
func outputPipe() (read, write *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK) // It cannot fail on a new pipe.
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}
