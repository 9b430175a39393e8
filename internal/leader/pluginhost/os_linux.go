package pluginhost

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// selfPath stays this very binary even after an upgrade has replaced its file.
func selfPath() (string, error) { return "/proc/self/exe", nil }

// childAttributes also ends a plugin that is too stuck to notice its parent's death.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// awaitExit returns once a child has exited, and leaves it unreaped.
func awaitExit(pid int) {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
}
